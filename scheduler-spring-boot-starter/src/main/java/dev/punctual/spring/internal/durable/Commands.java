package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** What the application asks of one durable job. The caller waits for the database. */
final class Commands {
  /** Longer than another node may act on what it last read. */
  private static final Duration LONGEST_WAIT_FOR_PAUSE = DurableAttempt.FRESHNESS.plusSeconds(1);

  private static final Duration PAUSE_POLL = Duration.ofMillis(50);

  private final DurableJob job;
  private final DurableStore store;

  Commands(DurableJob job) {
    this.job = job;
    this.store = job.store;
  }

  List<PastRun> history() {
    return await("its history cannot be read", () -> store.tables.history(job.locks.id()));
  }

  void apply(Event asked) {
    Event event =
        asked instanceof Event.Reschedule change && change.schedule() != null
            ? new Event.Reschedule(Schedules.asStored(change.schedule()))
            : asked;
    await(
        "the change may not have been made",
        () -> job.copy().change(edit -> edit.apply(event, job.now())) != null);
    if (event == Event.PAUSE) {
      awaitStartOrEnd();
    }
  }

  /**
   * Another node that took a run before the pause may not have started it yet. It gives the run
   * back when it reads of the pause, and starts none unless it has read the database lately.
   */
  private void awaitStartOrEnd() {
    JobRow row = requireNonNull(job.copy().row());
    long endNanos = System.nanoTime() + LONGEST_WAIT_FOR_PAUSE.toNanos();
    while (row.state().paused()
        && row.holder() != null
        && !row.holder().started()
        && !job.isOwn(row.holder())
        && endNanos - System.nanoTime() > 0) {
      try {
        Thread.sleep(PAUSE_POLL.toMillis());
      } catch (InterruptedException impatient) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException(
            "Job "
                + job.name.shown()
                + " is paused, but a run that was taken before may still start",
            impatient);
      }
      row = await("a run that was taken before the pause may still start", job.copy()::read);
    }
  }

  private <T> T await(String consequence, Supplier<T> call) {
    String failing = "The store of job " + job.name.shown() + " is down, so " + consequence + ": ";
    String known = store.polls.error();
    if (known != null) {
      store.pollSoon();
      throw new StoreUnavailableException(failing + known, null);
    }
    try {
      return store.calls.urgently(job.patience(), call).join();
    } catch (CompletionException failure) {
      store.pollSoon();
      throw new StoreUnavailableException(failing + Failures.rootOf(failure), failure.getCause());
    }
  }
}
