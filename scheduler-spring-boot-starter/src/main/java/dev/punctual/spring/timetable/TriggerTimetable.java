package dev.punctual.spring.timetable;

import static java.util.Objects.requireNonNull;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;

/**
 * The times that one of Spring's triggers gives. A trigger may have side effects and may throw, so
 * this serves one {@link Cursor}, which asks once for each slot.
 */
public final class TriggerTimetable extends Timetable {
  private static final Duration STEP = Duration.ofMinutes(15);
  private static final long MOST_STEPS = Duration.ofDays(62).dividedBy(STEP);

  private final Trigger trigger;
  private final Timebase time;
  private final boolean onWallClock;
  private final Clock clock;

  /** The trigger's last answer as it gave it, which may be further off than a slot can tell. */
  private @Nullable Instant answer;

  public TriggerTimetable(Trigger trigger, Timebase time) {
    this.trigger = requireNonNull(trigger, "trigger");
    this.time = time;
    // A PeriodicTrigger is a rate or a delay, and setting the clock must not disturb those.
    this.onWallClock = !(trigger instanceof PeriodicTrigger);
    InstantSource steady = () -> time.instantOf(time.nowNanos());
    this.clock = onWallClock ? time.clock() : steady.withZone(time.clock().getZone());
  }

  public Trigger trigger() {
    return trigger;
  }

  @Override
  long first(long now) {
    // A subclass may be resuming, and then means to answer with the past.
    Instant start = trigger.getClass() == CronTrigger.class ? clock.instant() : Instant.MIN;
    return ask(new SimpleTriggerContext(clock), start);
  }

  @Override
  long after(long slot, long runStart, long runEnd) {
    SimpleTriggerContext context = new SimpleTriggerContext(clock);
    context.update(answer, time.instantOf(runStart), time.instantOf(runEnd));
    return ask(context, requireNonNull(answer));
  }

  /**
   * Spring's cron can get stuck, at a change of the clocks or on a day such as L-30, and answer
   * with a time that it has already passed. It is then asked about later and later times, until it
   * moves on.
   */
  private long ask(SimpleTriggerContext context, Instant passed) {
    Instant next = trigger.nextExecution(context);
    Instant from = passed;
    for (int i = 0; trigger instanceof CronTrigger && next != null && !next.isAfter(from); i++) {
      if (i == MOST_STEPS) {
        throw new IllegalStateException("The cron \"" + trigger + "\" has no time after " + passed);
      }
      from = from.plus(STEP);
      context.update(from, from, from);
      next = trigger.nextExecution(context);
    }
    answer = next;
    return next == null ? END : time.nanosOf(next);
  }

  @Override
  public boolean followsWallClock() {
    return onWallClock;
  }

  @Override
  public String toString() {
    return "trigger";
  }
}
