package dev.punctual;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes threads that take nothing over from whichever thread happened to submit first. */
final class DefaultThreadFactory implements ThreadFactory {
  private static final AtomicInteger THREADS = new AtomicInteger();

  private final String role;

  DefaultThreadFactory(String role) {
    this.role = role;
  }

  @Override
  @SuppressWarnings("ThreadPriorityCheck") // Resets an inherited priority.
  public Thread newThread(Runnable body) {
    String name = "punctual-" + role + "-" + THREADS.incrementAndGet();
    Thread thread = new Thread(null, body, name, 0, /* inheritThreadLocals= */ false);
    thread.setContextClassLoader(Scheduler.class.getClassLoader());
    thread.setDaemon(false);
    thread.setPriority(Thread.NORM_PRIORITY);
    return thread;
  }
}
