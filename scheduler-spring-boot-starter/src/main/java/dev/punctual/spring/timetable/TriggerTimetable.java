package dev.punctual.spring.timetable;

import static java.util.Objects.requireNonNull;

import java.time.Clock;
import java.time.Instant;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;

/**
 * The times that one of Spring's triggers gives. A trigger may have side effects and may throw, so
 * this serves one {@link Cursor}, which asks once for each slot.
 */
public final class TriggerTimetable extends Timetable {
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
    return ask(new SimpleTriggerContext(clock));
  }

  @Override
  long after(long slot, long runStart, long runEnd) {
    SimpleTriggerContext context = new SimpleTriggerContext(clock);
    context.update(answer, time.instantOf(runStart), time.instantOf(runEnd));
    return ask(context);
  }

  private long ask(SimpleTriggerContext context) {
    Instant next = trigger.nextExecution(context);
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
