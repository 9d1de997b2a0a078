package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.DAYS;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Backoff;
import java.time.Duration;
import java.time.Instant;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A job's settings, as they bear on its times. What is left to chance follows from a seed and the
 * slot, so nodes with one seed agree on it and nothing needs to be stored.
 */
public final class Policy {
  /** A node competes for a cron's slot for at least a quarter of a period. Jitter ends before. */
  private static final int CLUSTER_JITTER_DIVISOR = 8;

  private static final Duration ENDLESS = Duration.ofNanos(Long.MAX_VALUE / 2);

  final JobSettings settings;
  private final long seed;

  /** The job's initial delay, where its stored schedule does not have it. */
  final long firstDelayNanos;

  public Policy(JobSettings settings, long seed) {
    this(settings, seed, 0);
  }

  public Policy(JobSettings settings, long seed, long firstDelayNanos) {
    this.settings = settings;
    this.seed = seed;
    this.firstDelayNanos = firstDelayNanos;
  }

  /**
   * Returns what becomes of the slots that a job falls behind by, or null if it cannot miss any.
   */
  public static @Nullable MissedRuns missedRuns(JobSettings settings, Timetable schedule) {
    MissedRuns usual = schedule.usualPolicy();
    return usual == null
        ? null
        : requireNonNullElse(settings.missedRuns(), settings.usualMissedRuns(usual));
  }

  @Nullable MissedRuns missedRuns(Timetable schedule) {
    return missedRuns(settings, schedule);
  }

  /**
   * Tells whether another node may have made a run whose method was locked. A durable slot is given
   * to one node only.
   */
  boolean lockedMeansElsewhere() {
    return !settings.isDurable();
  }

  /** Returns when a slot is due, which is before the next slot whatever its jitter. */
  Instant due(Timetable schedule, Instant slot) {
    return slot.plusNanos(jitterNanos(schedule, slot));
  }

  long jitterNanos(Timetable schedule, Instant slot) {
    if (settings.jitter() == null) {
      return 0;
    }
    long periodNanos = schedule.nanosAfter(slot);
    boolean isCron = schedule.followsWallClock();
    long most =
        settings.clustered() && isCron
            ? Math.min(periodNanos / CLUSTER_JITTER_DIVISOR, DAYS.toNanos(1))
            : periodNanos;
    long bound = Math.min(settings.mostJitterNanos(), most);
    // Nodes that share only locks keep a rate by holding each other off for most of a period. So
    // there the jitter is the same for every slot, and each node's own runs stay a period apart.
    long draw = settings.isOnlyOncePerCluster() && !isCron ? 0 : slot.toEpochMilli();
    return bound > 0 ? wholeMillis(new SplittableRandom(seed * 31 + draw).nextLong(bound)) : 0;
  }

  /**
   * Returns when an attempt follows the failure of the one before it, or null if there is to be
   * none. Up to a quarter is added to the delay, so that jobs that failed together come apart.
   */
  @Nullable Instant retryTime(Attempt retry, Instant failedAt) {
    if (retry.failures() > settings.retryCount()) {
      return null;
    }
    long delayNanos =
        new Backoff(settings.firstRetryDelay(), ENDLESS).after(retry.failures()).toNanos();
    double share =
        new SplittableRandom(seed * 37 + retry.slot().toEpochMilli() + retry.failures())
            .nextDouble(0.25);
    return failedAt.plusNanos(delayNanos + wholeMillis((long) (delayNanos * share)));
  }

  /** Returns the slots from one on that are due by an instant, which that one must be. */
  Timetable.Stretch dueBy(Timetable schedule, Instant slot, Instant instant) {
    Timetable.Stretch slots = schedule.upTo(slot, instant);
    return slots.count() > 1 && due(schedule, slots.last()).isAfter(instant)
        ? schedule.upTo(slot, slots.last().minusNanos(1))
        : slots;
  }

  /** A database keeps no more than that. */
  private static long wholeMillis(long nanos) {
    return nanos - nanos % 1_000_000;
  }
}
