package dev.punctual.spring.internal.run.store;

import java.time.Instant;

/**
 * What a run has shown: that its job is not exactly once, whatever the code looks like. It holds
 * until a process that started later has made a run without it.
 *
 * @param seenAt when a run last showed it
 */
public record GuaranteeLapse(Cause cause, Instant seenAt) {
  /** The causes, whose names are stored. */
  public enum Cause {
    CALLED_AGAIN(
        "An aspect or a task decorator calls its method several times in a run, and each call commits by itself"),
    OTHER_DATABASE(
        "A run has used a transaction that cannot reach Punctual's tables, as on another database"),
    OTHER_MANAGER("A run has used the transactions of two managers, which do not commit together"),
    UNFINISHED("Its method has returned a future whose work went on after its transaction"),
    LONE_CHECKPOINT(
        "A run has set a checkpoint outside any transaction, while that of its method had yet to commit"),
    NO_TRANSACTION(
        "A run has had no writing transaction around its method that Punctual could see");

    /** Says it in a sentence about the job. */
    public final String reason;

    Cause(String reason) {
      this.reason = reason;
    }
  }
}
