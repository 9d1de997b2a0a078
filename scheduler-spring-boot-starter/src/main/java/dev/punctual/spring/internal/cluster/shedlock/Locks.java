package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.KeepAliveLockProvider;
import net.javacrumbs.shedlock.support.StorageBasedLockProvider;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Takes locks from the provider, and knows how its store is. Each call waits for the store. */
final class Locks {
  static final Log LOG = LogFactory.getLog(Locks.class);

  private static final long FORGET_INTERVAL_NANOS = SECONDS.toNanos(1);
  private static final Duration TRIAL_HOLD = Duration.ofSeconds(30);
  private static final Duration RECHECK = Duration.ofSeconds(5);
  private static final Backoff TRIAL_PAUSES =
      new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(1));

  /** A trial lock may be held by a node that is starting too, but not so many of them. */
  private static final int TRIAL_NAMES = 6;

  final LockNames names;

  /**
   * Whether the provider may need what the scheduler's task decorator sets up, such as a tenant.
   */
  final boolean needsDecorator;

  final StoreCalls calls;
  final ProviderCalls providerCalls;

  /** By name, the locks whose release has failed and is being tried again. */
  final Map<String, HeldLock> unreleased = new ConcurrentHashMap<>();

  private final LockSource source;

  /** When the provider was last told to forget which rows there are. Guarded by the monitor. */
  private long forgotAtNanos = System.nanoTime() - FORGET_INTERVAL_NANOS;

  /** Whether a lock can be kept for as long as a run lasts; null until that is known. */
  private volatile @Nullable Boolean lasts;

  /** Why the last call failed, if it did. Written by whoever made the call. */
  private volatile @Nullable String error;

  private final AtomicBoolean rechecking = new AtomicBoolean();

  /** Whether a durable run has gone on without its locks, and no trial has worked since. */
  private final AtomicBoolean failsDurableRuns = new AtomicBoolean();

  Locks(
      LockSource source,
      LockNames names,
      StoreCalls calls,
      ProviderCalls providerCalls,
      boolean needsDecorator) {
    this.needsDecorator = needsDecorator;
    this.source = source;
    this.names = names;
    this.calls = calls;
    this.providerCalls = providerCalls;
    this.lasts = (isExtensible() || renewsByItself()) ? true : null;
  }

  /** Tells whether the provider says that it can extend. One that wraps another may not say. */
  boolean isExtensible() {
    return ExtensibleLockProvider.class.isAssignableFrom(source.type());
  }

  boolean renewsByItself() {
    return KeepAliveLockProvider.class.isAssignableFrom(source.type());
  }

  /** Tells whether locks stay in the store, as rows, after they have expired. */
  boolean leavesRows() {
    return StorageBasedLockProvider.class.isAssignableFrom(source.type());
  }

  /** Returns null if the lock is taken. The caller is already within the context. */
  @Nullable SimpleLock take(String name, Duration atMost, Duration atLeast, Executor context) {
    long askedAtNanos = System.nanoTime();
    LockProvider provider = source.provider();
    Supplier<Optional<SimpleLock>> request =
        () ->
            providerCalls.lock(
                provider,
                new LockConfiguration(ClockProvider.now(), name, atMost, atLeast),
                context);
    try {
      return request
          .get()
          .or(() -> forgetsRows(provider, askedAtNanos) ? request.get() : Optional.empty())
          .orElse(null);
    } catch (UnsupportedOperationException unsupported) {
      source.explainUnsupported(unsupported);
      throw unsupported;
    }
  }

  /**
   * A provider remembers which rows it has made, and takes one that has been deleted for a lock
   * that is held. Returns whether it has forgotten them since a request began.
   */
  private synchronized boolean forgetsRows(LockProvider provider, long askedAtNanos) {
    if (provider instanceof StorageBasedLockProvider rows
        && System.nanoTime() - forgotAtNanos >= FORGET_INTERVAL_NANOS) {
      rows.clearCache();
      forgotAtNanos = System.nanoTime();
    }
    return forgotAtNanos - askedAtNanos >= 0;
  }

  /**
   * Does to a lock all that a run would: takes it, extends it and releases it. Where locks are
   * rows, it then takes the row again as another node would.
   *
   * @throws SetUpException if the provider grants no lock
   */
  boolean tryOut(Executor context) {
    for (String name : names.trials(TRIAL_NAMES)) {
      if (tryOut(name, context)) {
        if (source.provider() instanceof StorageBasedLockProvider rows) {
          rows.clearCache();
          tryOut(name, context);
          source.checkTableOf(name);
        }
        return true;
      }
    }
    throw new SetUpException(
        "No clustered job could run, because "
            + this
            + " refuses locks that nobody holds. Its log may say why. "
            + source.remedy());
  }

  private boolean tryOut(String name, Executor context) {
    SimpleLock trial = take(name, TRIAL_HOLD, Duration.ZERO, context);
    if (trial == null) {
      return false;
    }
    try {
      if (lasts == null) {
        trial = trial.extend(TRIAL_HOLD, Duration.ZERO).orElse(null);
        lasts = true;
      }
    } catch (UnsupportedOperationException unsupported) {
      lasts = false;
    } finally {
      if (trial != null) {
        trial.unlock();
      }
    }
    return true;
  }

  @Nullable Boolean canKeepLocksAlive() {
    return lasts;
  }

  /** Says what to do if the store refuses the provider's statements. */
  String remedy() {
    return source.remedy();
  }

  /** Returns why the store cannot be reached, or null if it can. */
  @Nullable String error() {
    return error;
  }

  /** Notes how a call went. After a failure it asks by itself, as the next run may be a day off. */
  void noteResult(@Nullable Throwable failure, Executor context) {
    error = failure == null ? null : StoreFailures.describe(failure);
    if (failure != null && rechecking.compareAndSet(false, true)) {
      calls.afterWhileStarted(RECHECK, () -> recheck(context));
    }
  }

  private void recheck(Executor context) {
    rechecking.set(false);
    if (error != null) {
      Futures.whenDone(tryOutSoon(context), (done, failure) -> noteResult(failure, context));
    }
  }

  /** Tells whether a durable run, which can do without locks, has any reason to ask for them. */
  boolean isWorthAsking() {
    return error == null && !failsDurableRuns.get();
  }

  /**
   * Spares further durable runs the wait, until a trial lock shows that the store answers again.
   */
  void noteRunWithoutLocks(JobName job, Throwable failure) {
    if (failsDurableRuns.compareAndSet(false, true)) {
      LOG.warn(
          "The durable job "
              + job.shown()
              + " runs without its locks until their store answers. A node that still runs it or its group only once per cluster may overlap or repeat it: "
              + StoreFailures.describe(failure));
      tryUntilAnswered(1);
    }
  }

  private void tryUntilAnswered(int tries) {
    Futures.whenDone(
        tryOutSoon(Runnable::run),
        (done, failure) -> {
          if (failure == null) {
            failsDurableRuns.set(false);
          } else {
            calls.afterWhileStarted(TRIAL_PAUSES.after(tries), () -> tryUntilAnswered(tries + 1));
          }
        });
  }

  private CompletableFuture<Boolean> tryOutSoon(Executor context) {
    return calls.call(RECHECK, () -> within(context, () -> tryOut(context)));
  }

  /** Makes calls to the provider within a context, which does not see what they throw. */
  boolean within(Executor context, Runnable body) {
    AtomicReference<RuntimeException> failure = new AtomicReference<>();
    providerCalls
        .within(context)
        .execute(
            () -> {
              try {
                body.run();
              } catch (RuntimeException thrown) {
                failure.set(thrown);
              }
            });
    if (failure.get() != null) {
      throw failure.get();
    }
    return true;
  }

  @Override
  public String toString() {
    return ClassUtils.getUserClass(source.type()).getName();
  }
}
