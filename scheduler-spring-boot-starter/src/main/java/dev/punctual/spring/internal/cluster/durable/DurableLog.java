package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.LogLimit;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.Gap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Says in the log which slots durable jobs have lost, once a minute at most for each job or family.
 */
final class DurableLog {
  static final Log LOG = LogFactory.getLog("dev.punctual.spring.Jobs");

  private final LogLimit limit = new LogLimit();

  void report(JobName job, Change change, long nowNanos) {
    if (change.correctedClock()) {
      LOG.warn(
          "The next slot of job "
              + job.shown()
              + " lay far in the future, where a clock that was ahead had put it. The job goes on from "
              + change.state().nextSlot());
    }
    for (Gap gap : change.lost()) {
      if (gap.reason() != Gap.Reason.PAUSED) {
        limit
            .admit(job.shared(), nowNanos)
            .ifPresent(heldBack -> LOG.warn(describe(job, gap, heldBack)));
      }
    }
  }

  /** Says what became of a run that was cut short, and of a schedule that was replaced. */
  void report(JobName job, Edit edit) {
    JobState before = edit.before.state();
    JobState.Entry run = before.running();
    EndedRun ended = edit.ended.get(edit.before.runs());
    if (run != null && ended != null && !before.stopping()) {
      String subject =
          "Node "
              + ended.node()
              + " did not end the run of job "
              + job.shown()
              + " for "
              + ended.slot();
      if (edit.state.pending().stream()
          .anyMatch(
              next ->
                  next.cause() == Cause.TAKEOVER && next.attempt().slot().equals(ended.slot()))) {
        String line = subject + ". It will be taken over, as attempt " + (ended.attempt() + 1);
        if (ended.wasLost()) {
          LOG.warn(line);
        } else {
          LOG.info(line);
        }
      } else if (ended.wasLost()) {
        LOG.error(
            subject
                + ". Giving up, since its node has been lost "
                + (Agenda.MOST_TAKEOVERS + 1)
                + " times");
      }
    }
    if (edit.role.kind() == JobRow.Kind.JOB
        && !edit.state.configured().isSameAs(before.configured())) {
      LOG.info(
          "The schedule of job "
              + job.shown()
              + " is now "
              + edit.state.configured()
              + ", as no node has "
              + before.configured()
              + " any more"
              + (before.changed() == null
                  ? ""
                  : ". That displaces " + before.changed() + ", which was set at run time"));
    }
  }

  /** Warns of trouble with a job, once a minute at most for its family. */
  void warn(JobName job, String line, long nowNanos) {
    limit.admit("store " + job.shared(), nowNanos).ifPresent(heldBack -> LOG.warn(line));
  }

  private static String describe(JobName job, Gap gap, long heldBack) {
    String slots = ChangeNote.describe(gap.first(), gap.last(), gap.slots());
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
