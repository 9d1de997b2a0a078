package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.run.store.RunSummary;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * One job as it is stored. Times are whole milliseconds.
 *
 * @param runs the number of the latest run that was taken
 * @param holder the node that has that run, while it has no end
 * @param lookup what a stored member is found by
 * @param unreadable why this JVM cannot read the row's schedule, in which case its state says
 *     nothing
 */
public record JobRow(
    String id,
    long revision,
    Role role,
    JobState state,
    long runs,
    @Nullable Holder holder,
    Challenge challenge,
    Past past,
    Lookup lookup,
    @Nullable String unreadable) {
  /**
   * What a row stands for.
   *
   * @param of the name of a member that is stored or removed, or the id of the row that a renamed
   *     job has
   */
  public record Role(Kind kind, @Nullable String of) {
    public static final Role JOB = new Role(Kind.JOB, null);
    public static final Role FAMILY = new Role(Kind.FAMILY, null);
  }

  /** The kinds of rows. */
  public enum Kind {
    /** A job that each node has in its code. */
    JOB,
    /** A member of a family, which the nodes have because of this row. */
    STORED,
    /** One that is no longer a member. The row stays for a while, since a run of it may go on. */
    REMOVED,
    /** A one-off member that has run. The row stays for a while, so that it is not put again. */
    FINISHED,
    /** A family, which keeps its pause and the last success of its stored members. */
    FAMILY,
    /**
     * The new name of a job. The job keeps the row of its first, so that nodes with either name
     * share one.
     */
    RENAMED
  }

  /**
   * The node that has a run.
   *
   * @param started whether the work is known to have begun, which a run says only to a pause
   * @param limit the id of the {@link RunLimit} of which the run has a place, if any
   */
  public record Holder(String node, boolean started, @Nullable String limit) {}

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
   * @param lastFailure the number of the latest that failed
   * @param lapse why they were not exactly once, if one has shown that
   */
  public record Past(
      long lastRun,
      long lastFailure,
      long failuresInARow,
      @Nullable Instant lastSuccess,
      @Nullable Instant lastSuccessfulSlot,
      @Nullable GuaranteeLapse lapse) {
    public static final Past NONE = new Past(0, 0, 0, null, null, null);

    Past withLastSuccess(@Nullable Instant time) {
      return new Past(lastRun, lastFailure, failuresInARow, time, lastSuccessfulSlot, lapse);
    }

    Past withLapse(@Nullable GuaranteeLapse other) {
      return new Past(lastRun, lastFailure, failuresInARow, lastSuccess, lastSuccessfulSlot, other);
    }

    RunSummary summary(@Nullable EndedRun latestRun, @Nullable EndedRun latestFailure) {
      return new RunSummary(
          latestRun, latestFailure, lastSuccess, lastSuccessfulSlot, failuresInARow, false);
    }

    Past after(long number, EndedRun run) {
      RunSummary summary = summary(null, null).after(run);
      Instant success = summary.lastSuccess();
      return new Past(
          number,
          run.isFailure() ? number : lastFailure,
          summary.failuresInARow(),
          success == null ? null : success.truncatedTo(ChronoUnit.MILLIS),
          summary.lastSuccessfulSlot(),
          lapse);
    }
  }

  /** Its revision starts at the time, so that a row that is made anew repeats none. */
  static JobRow of(String id, Role role, JobState state) {
    return new JobRow(
        id,
        state.since().toEpochMilli(),
        role,
        state,
        0,
        null,
        Challenge.NONE,
        Past.NONE,
        Lookup.NONE,
        null);
  }

  /**
   * Returns the same row with an id that is held anyway, so that 100,000 copies do not hold it
   * twice.
   */
  JobRow sharing(String sameId, String name) {
    Role shared = name.equals(role.of()) ? new Role(role.kind(), name) : role;
    return new JobRow(
        sameId, revision, shared, state, runs, holder, challenge, past, lookup, unreadable);
  }

  /** Returns the {@link Lookup#dueAt} of a member. Any other row is never due. */
  long dueAt() {
    return isMember() ? requireNonNullElse(lookup.dueAt(), Lookup.NEVER) : Lookup.NEVER;
  }

  public boolean isMember() {
    return role.kind() == Kind.STORED;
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
