package dev.punctual.spring.jobs;

import java.time.Instant;

/**
 * Slots of one job, next to each other, that ended with no success and for the same reason. A slot
 * that another node has is in no gap.
 *
 * <p>Past a job's latest 2,000 gaps, the older ones of each reason are one gap. Its count is true,
 * but slots that have succeeded lie between its first and its last.
 *
 * @param first the earliest of the slots
 * @param last the latest, which is the same if there is only one
 * @param slots how many they are
 * @param reason why they have no success
 */
public record Gap(Instant first, Instant last, long slots, Reason reason) {
  /** Why a slot has no success. Later releases may add reasons. */
  public enum Reason {
    /** Its last attempt failed or timed out, and there will be no other. */
    FAILED,
    /** Its run was stopped, and no node will take it over. */
    STOPPED,
    /** It passed while the job was behind or no node was up, or its run could not start in time. */
    MISSED,
    /** It fell due while the job was paused, or was switched off on every node. */
    PAUSED,
    /**
     * An aspect or a task decorator did not call the job's method, or a durable job's {@code
     * SchedulerLock} was taken.
     */
    DECLINED,
    /** The lock store could not be reached for as long as the slot could be claimed. */
    LOCK_ERROR,
    /**
     * The job comes {@code after} another, whose slot is in a gap. Once that is repaired, this one
     * runs by itself.
     */
    BLOCKED
  }
}
