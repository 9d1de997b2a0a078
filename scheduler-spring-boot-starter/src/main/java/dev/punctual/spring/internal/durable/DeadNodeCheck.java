package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Attempt;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.agenda.Result;
import dev.punctual.spring.internal.cluster.HeldLock;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.time.Instant;

/**
 * Finds out whether the node that has a job's run still lives, which it does if it holds the run
 * lock. If not, this records the run as lost, and any node may then take it over.
 */
final class DeadNodeCheck {
  private DeadNodeCheck() {}

  /** Waits for the store. */
  static void run(DurableJob job) {
    JobRow.Holder holder = job.copy().read().holder();
    if (holder == null || !job.store.isSteady(job.settings.lease())) {
      return;
    }
    HeldLock lock = job.locks.takeRunLock(Runnable::run);
    job.lockAnswered();
    if (lock == null) {
      return;
    }
    try {
      Edit verdict =
          job.copy()
              .change(
                  edit ->
                      edit.before.isHeldWith(holder.token())
                          && job.mayTakeOver()
                          && lose(edit, holder, job.now()));
      if (verdict != null) {
        report(job, verdict);
      }
    } finally {
      lock.release().join();
    }
  }

  /** How long the run went on is not known. */
  private static boolean lose(Edit edit, JobRow.Holder holder, Instant now) {
    JobState.Entry lost = requireNonNull(edit.state.running());
    Attempt attempt = lost.attempt();
    String message =
        "Node "
            + holder.node()
            + " lost its lock and recorded no end. It died, or was frozen or cut off";
    edit.run =
        new EndedRun(
            attempt.slot(),
            lost.time(),
            holder.node(),
            attempt.number(),
            attempt.onRequest(),
            Outcome.FAILURE,
            Duration.ZERO,
            Duration.ZERO,
            new PastRun.Failure("NodeLost", message, null),
            null);
    return edit.apply(new Event.End(Result.NODE_LOST), now);
  }

  /** Says what becomes of a run that was cut short. */
  static void report(DurableJob job, Edit stop) {
    Attempt lost = requireNonNull(stop.before.state().running()).attempt();
    String subject =
        "Node "
            + requireNonNull(stop.before.holder()).node()
            + " did not end the run of job "
            + job.name.shown()
            + " for "
            + lost.slot();
    if (lost.losses() < Agenda.MOST_TAKEOVERS) {
      DurableStore.LOG.warn(subject + ". It will be taken over, as attempt " + (lost.number() + 1));
    } else {
      DurableStore.LOG.error(
          subject
              + ". Giving up, since it has been taken over "
              + Agenda.MOST_TAKEOVERS
              + " times");
    }
  }
}
