package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A query for meters and summaries, which many ask for at once. Its answer is kept ten times as
 * long as it took, so it is always fresh for a small family and never keeps the database busy for a
 * large one. Nobody waits long for it, or learns of its failure: the polls tell of an outage.
 */
final class CachedQuery<T> {

  private static final long LONGEST_KEPT_NANOS = SECONDS.toNanos(10);

  private final RowCopies store;
  private final Supplier<T> query;
  private final Duration longestWait;
  private volatile T latest;

  // Guarded by the monitor.
  /** Completes when the query in progress has ended, or has been waited for long enough. */
  private @Nullable CompletableFuture<Boolean> asked;

  private long keptUntilNanos;

  CachedQuery(RowCopies store, Duration longestWait, T initial, Supplier<T> query) {
    this.longestWait = longestWait;
    this.store = store;
    this.query = query;
    this.latest = initial;
    this.keptUntilNanos = store.calls.nowNanos();
  }

  T get() {
    CompletableFuture<Boolean> answer;
    boolean asks;
    synchronized (this) {
      asks =
          asked == null
              && store.members.error() == null
              && store.calls.nowNanos() - keptUntilNanos >= 0;
      asked = asks ? new CompletableFuture<>() : asked;
      answer = asked;
    }
    if (answer != null) {
      if (asks) {
        ask(answer);
      }
      try {
        store.calls.await(answer.copy());
      } catch (CompletionException closed) {
        // An exporter may make its last push after the application has closed.
      }
    }
    return latest;
  }

  private void ask(CompletableFuture<Boolean> answer) {
    long startNanos = store.calls.nowNanos();
    StoreCalls.Pending limit = store.calls.after(longestWait, () -> answer.complete(false));
    Futures.whenDone(
        store.calls.callAside(StoreCalls.LONGEST_WAIT, () -> latest = query.get()),
        (result, failure) -> {
          long nowNanos = store.calls.nowNanos();
          synchronized (this) {
            asked = null;
            keptUntilNanos = nowNanos + Math.min(LONGEST_KEPT_NANOS, 10 * (nowNanos - startNanos));
          }
          if (failure != null) {
            store.poller.pollSoon();
          }
          limit.cancel();
          answer.complete(true);
        });
  }
}
