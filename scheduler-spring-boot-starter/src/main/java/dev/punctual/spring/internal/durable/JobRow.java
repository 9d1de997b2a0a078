package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.store.RunSummary;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * One job as it is stored. Times are whole milliseconds.
 *
 * @param created when the row was made, unless it was imported from an earlier release
 * @param runs the number of the latest run that was taken
 * @param holder the node that has that run, while it has no end
 * @param unreadable why this JVM cannot read the row's schedule, in which case its state says
 *     nothing
 */
public record JobRow(
    String id,
    long revision,
    Instant created,
    JobState state,
    long runs,
    @Nullable Holder holder,
    Challenge challenge,
    Past past,
    @Nullable String unreadable) {
  /**
   * The node that has a run.
   *
   * @param started whether the work is known to have begun. A short run never says so.
   */
  public record Holder(String node, boolean started) {}

  /**
   * A node's wish for another schedule, which holds once no live node has the stored one.
   *
   * @param challenger the node that wishes it
   * @param schedule what it has instead, or null if it has the job switched off
   * @param defender a node that has answered that it still has the stored one
   * @param switchedOff whether the last wish that held was to switch the job off
   */
  public record Challenge(
      @Nullable String challenger,
      @Nullable String schedule,
      @Nullable String defender,
      boolean switchedOff) {
    public static final Challenge NONE = new Challenge(null, null, null, false);
  }

  /**
   * The runs that have ended.
   *
   * @param lastRun the number of the latest; 0 for none
   * @param lastFailure the same for the latest that failed
   */
  public record Past(
      long lastRun, long lastFailure, long failuresInARow, @Nullable Instant lastSuccess) {
    public static final Past NONE = new Past(0, 0, 0, null);

    RunSummary summary(@Nullable EndedRun latestRun, @Nullable EndedRun latestFailure) {
      return new RunSummary(latestRun, latestFailure, lastSuccess, failuresInARow);
    }

    Past after(long number, EndedRun run) {
      RunSummary summary = summary(null, null).after(run);
      Instant success = summary.lastSuccess();
      return new Past(
          number,
          run.isFailure() ? number : lastFailure,
          summary.failuresInARow(),
          success == null ? null : success.truncatedTo(ChronoUnit.MILLIS));
    }
  }

  /** Its revision starts at the time, so that a row that is made anew repeats none. */
  static JobRow of(String id, JobState state, Instant now) {
    return new JobRow(id, now.toEpochMilli(), now, state, 0, null, Challenge.NONE, Past.NONE, null);
  }

  /** Tells whether a node has the run, or a part in a dispute. */
  boolean names(String node) {
    return (holder != null && node.equals(holder.node()))
        || node.equals(challenge.challenger())
        || node.equals(challenge.defender());
  }

  Tables.RunKey latestRun() {
    return new Tables.RunKey(id, runs);
  }
}
