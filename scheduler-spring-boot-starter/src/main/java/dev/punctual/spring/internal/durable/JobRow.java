package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.JobState;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One job as it is stored. Times are whole milliseconds.
 *
 * @param revision starts at the time of the insert, so that a row that is made anew repeats none
 * @param state has no gaps, for which the table has no column
 * @param disputedAt since when a node with another configured schedule has waited to hear from one
 *     with this
 * @param holder who has the attempt that is running, if one is
 * @param lastRun the number of the latest run in the history; 0 for none
 * @param lastFailure the same for the latest that failed
 */
record JobRow(
    long revision,
    JobState state,
    @Nullable Instant disputedAt,
    @Nullable Holder holder,
    long lastRun,
    long lastFailure,
    long failuresInARow,
    @Nullable Instant lastSuccess) {
  /**
   * The node that has an attempt.
   *
   * @param token tells the attempt from any other of any process, even at the same slot
   * @param started whether the work is known to have begun. A short run never says so.
   */
  record Holder(String node, long token, boolean started) {}

  boolean isHeldWith(long token) {
    return holder != null && holder.token() == token;
  }
}
