package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.JobRun;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one kind of gate that this package gives out.
 *
 * @param awaited says what a run that waits here waits for
 * @param isQueue whether a wait here is for other runs, and so no sign of trouble
 * @param waits makes the wait of a run, or gives null if the run needs no lock
 * @param errors gives why the lock store cannot be reached, if runs depend on it
 */
record LockGate(
    String awaited,
    boolean isQueue,
    Function<Applicant, @Nullable LockWait> waits,
    Supplier<@Nullable String> errors)
    implements Gate {
  /** Even with no lock, {@code LockAssert} holds in a clustered job. */
  private static final Pass NO_LOCK =
      new Pass() {
        @Override
        public JobRun.Scope enter() {
          return HeldLock.makeLockAssertHold();
        }

        @Override
        public CompletionStage<?> giveBack() {
          return LockWait.done();
        }
      };

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    LockWait wait = waits.apply(run);
    return wait == null ? CompletableFuture.completedFuture(NO_LOCK) : wait.start();
  }

  @Override
  public @Nullable String storeError() {
    return errors.get();
  }

  @Override
  public String toString() {
    return awaited;
  }
}
