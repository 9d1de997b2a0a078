package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.Change;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.support.LogLimit;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.Gap;

/**
 * Says in the log which slots durable jobs have lost, once a minute at most for each job or family.
 */
final class LossLog {
  private final LogLimit limit = new LogLimit();

  void report(JobName job, Change change, long nowNanos) {
    if (change.correctedClock()) {
      DurableStore.LOG.warn(
          "The next slot of job "
              + job.shown()
              + " lay far in the future, where a clock that was ahead had put it. The job goes on from "
              + change.state().nextSlot());
    }
    for (Gap gap : change.lost()) {
      if (gap.reason() != Gap.Reason.PAUSED) {
        limit
            .admit(job.shared(), nowNanos)
            .ifPresent(heldBack -> DurableStore.LOG.warn(describe(job, gap, heldBack)));
      }
    }
  }

  private static String describe(JobName job, Gap gap, long heldBack) {
    String slots =
        gap.slots() == 1
            ? "its slot of " + gap.first()
            : gap.slots() + " slots, from " + gap.first() + " to " + gap.last();
    return "Job "
        + job.shown()
        + " has lost "
        + slots
        + ": "
        + Words.of(gap.reason())
        + (heldBack == 0
            ? ""
            : ". " + heldBack + " more such lines were left out for " + job.shared());
  }
}
