package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;

/**
 * The times that a {@link Trigger} gives. A slot is an instant on the wall clock, and is due only
 * when that clock says so, whenever the engine happens to wake.
 */
class TriggerTimetable extends Timetable {
  private static final long FIRST_RETRY_NANOS = MILLISECONDS.toNanos(250);
  private static final long LONGEST_RETRY_NANOS = MINUTES.toNanos(1);

  final Trigger trigger;
  final Clock clock;
  private final Backend backend;
  private final String subject;
  private final boolean onWallClock;
  private final ClockOffset offset;

  /** Null when the trigger has ended, or has failed and is to be asked again. */
  volatile @Nullable Instant slot;

  private volatile long retryAtNanos = NEVER;
  private volatile boolean over;
  private SimpleTriggerContext context;
  private long retryDelayNanos = FIRST_RETRY_NANOS;
  private @Nullable Instant started;

  TriggerTimetable(Trigger trigger, Job job, Backend backend) {
    super(job.settings);
    this.trigger = trigger;
    this.backend = backend;
    this.subject = job.toString();
    // A PeriodicTrigger is a rate or a delay, and setting the clock must not disturb those.
    this.onWallClock = !(trigger instanceof PeriodicTrigger);
    this.clock = onWallClock ? backend.clock() : new SteadyClock(backend);
    this.offset = new ClockOffset(clock, backend);
    this.context = new SimpleTriggerContext(clock);
  }

  /** Asks the trigger for the first time. What it throws now goes to whoever is scheduling. */
  final TriggerTimetable start() {
    moveTo(trigger.nextExecution(context));
    return this;
  }

  @Override
  final long nanosUntilSlot(long nowNanos) {
    Instant next = slot;
    if (next == null) {
      long retryAt = retryAtNanos;
      return retryAt == NEVER ? NEVER : retryAt - nowNanos;
    }
    if (offset.wasCorrected()) {
      return 0;
    }
    // The wall clock can be read only now, which is a little after the time that is asked about.
    long fromNow = NANOSECONDS.convert(Duration.between(clock.instant(), next));
    return sum(fromNow, backend.nowNanos() - nowNanos);
  }

  @Override
  final boolean isDue(long nowNanos) {
    if (!over && offset.wasCorrected()) {
      offset.reset();
      context = new SimpleTriggerContext(clock);
      ask(nowNanos);
    } else if (retryAtNanos <= nowNanos) {
      ask(nowNanos);
    }
    return slot != null && super.isDue(nowNanos);
  }

  @Override
  long begin(long nowNanos) {
    offset.reset();
    started = clock.instant();
    return 0;
  }

  @Override
  long advance(long nowNanos) {
    context.update(slot, started, completion());
    ask(nowNanos);
    return 0;
  }

  @Override
  final boolean isOver() {
    return over;
  }

  @Override
  final boolean followsWallClock() {
    return onWallClock;
  }

  @Override
  long periodNanos() {
    return NEVER;
  }

  @Override
  ClusterLock.Turn turn(long nowNanos) {
    return new ClusterLock.Period(null, Duration.ZERO, false);
  }

  @Override
  public String toString() {
    return "trigger";
  }

  /** Returns when the trigger is told that the last run ended. */
  Instant completion() {
    return clock.instant().minusNanos(jitterNanos());
  }

  void moveTo(@Nullable Instant next) {
    slot = next;
    over = next == null;
  }

  private void ask(long nowNanos) {
    try {
      moveTo(trigger.nextExecution(context));
      retryAtNanos = NEVER;
      retryDelayNanos = FIRST_RETRY_NANOS;
    } catch (Throwable failure) {
      Backend.LOG.error(
          "The trigger of "
              + subject
              + " failed, and will be asked again in "
              + Durations.describe(retryDelayNanos),
          failure);
      retryAtNanos = nowNanos + retryDelayNanos;
      slot = null;
      retryDelayNanos = Math.min(retryDelayNanos * 2, LONGEST_RETRY_NANOS);
    }
  }
}
