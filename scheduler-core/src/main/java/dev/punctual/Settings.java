package dev.punctual;

import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** What a builder was told, checked and with the defaults filled in. */
record Settings(
    int shards,
    int threads,
    int maxThreads,
    long keepAliveNanos,
    ThreadFactory threadFactory,
    int queueCapacity,
    RejectionHandler rejectionHandler,
    boolean runDelayedAfterShutdown,
    boolean repeatAfterShutdown,
    @Nullable SchedulerListener listener,
    TimeSource timeSource,
    Drive drive,
    @Nullable Executor executor,
    int maxConcurrentRuns) {

  static final int UNBOUNDED = Integer.MAX_VALUE;

  static void checkPoolSize(int threads, int maxThreads) {
    checkAtLeast("threads", threads, 0);
    checkAtLeast("maxThreads", maxThreads, Math.max(1, threads));
  }

  static int checkAtLeast(String name, int value, int least) {
    if (value < least) {
      throw new IllegalArgumentException(name + " is " + value + ", but must be at least " + least);
    }
    return value;
  }
}
