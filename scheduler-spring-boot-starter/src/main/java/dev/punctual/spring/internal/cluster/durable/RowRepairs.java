package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * The changes to a job's row that no run of this node stands for. It ends a run whose node is gone,
 * gives back one that this node does not know of, and takes part in a dispute over the schedule.
 */
final class RowRepairs {
  private final DurableJob job;
  private final Part part;
  private final Membership members;
  private final ScheduleDispute dispute;

  RowRepairs(DurableJob job, Part part) {
    this.job = job;
    this.part = part;
    this.members = job.store.members;
    this.dispute = new ScheduleDispute(job.name, job.settings.lease(), members);
  }

  /** It tries the changes on the copy first, so that a row that needs none costs no transaction. */
  void makeInBackground(JobRow known) {
    Edit trial = job.edit(known);
    repair(trial, null, known.runs());
    if (trial.changesAnything()) {
      boolean endsRun = known.holder() != null && trial.holder == null;
      job.writeInBackground(endsRun, (edit, run) -> repair(edit, run, endsRun ? known.runs() : 0));
    } else if (!job.isClosed() && part.disputes(known, job.own(known))) {
      dispute.warn(known, job.own(known));
    }
  }

  /**
   * Makes the changes in an edit.
   *
   * @param lockedRun the number of the run whose row the transaction was asked to lock
   */
  private void repair(Edit edit, @Nullable Outcome outcome, long lockedRun) {
    JobRow.Holder holder = edit.holder;
    Timetable own = job.own(edit.before);
    if (holder != null && edit.runs() == lockedRun && part == Part.WORKER) {
      repairRun(edit, holder.node(), outcome);
    }
    if (job.isClosed()) {
      dispute.withdraw(edit, own, false);
    } else if (part.disputes(edit.before, own)
        && (job.store.isReady() || edit.state.configured().equals(own))) {
      dispute.move(edit, own, job::firstSlot);
    }
  }

  private void repairRun(Edit edit, String node, @Nullable Outcome outcome) {
    if (!node.equals(members.self().id())) {
      if (members.isGone(node, job.settings.lease())) {
        LostRuns.end(edit, members.nameOf(node), outcome);
      }
    } else if (!job.gate.hasAttempt() && outcome != null) {
      // The database has gone back to a time between the run's commit and the record of its end.
      LostRuns.end(edit, members.self().name(), outcome);
    } else if (!job.gate.hasAttempt()) {
      edit.giveBack(); // The answer to its taking was lost, or the database has gone back.
    }
  }
}
