package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.PeriodicTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;
import org.springframework.util.ErrorHandler;

/**
 * An unnamed task at the times that one of Spring's triggers gives. A trigger may have side effects
 * and may throw, so it is asked once for each run, and again after a failure.
 */
final class TriggerTask extends UnnamedTask {
  private static final Backoff ASK_AGAIN =
      new Backoff(Duration.ofMillis(250), Duration.ofMinutes(1));
  private static final Duration STEP = Duration.ofMinutes(15);
  private static final long MOST_STEPS = Duration.ofDays(62).dividedBy(STEP);

  private final Trigger trigger;
  private final boolean onWallClock;
  private final Clock clock;

  // Written by the thread of one run after the other, and read by any.
  private volatile @Nullable Instant due;
  private volatile long askAgainAtNanos = Timebase.NEVER;

  /** How far the wall clock was ahead of the monotonic one when the trigger was last asked. */
  private volatile long knownLeadNanos;

  // Touched only by the thread of one run after the other.
  private @Nullable Instant lastStart;
  private @Nullable Instant lastEnd;
  private int failures;

  /** Asks for the first time. What the trigger throws now goes to the caller. */
  TriggerTask(
      SchedulerContext context,
      Runnable body,
      @Nullable ErrorHandler errorHandler,
      Trigger trigger) {
    super(context, body, errorHandler);
    Timebase time = context.time;
    this.trigger = requireNonNull(trigger, "trigger");
    // A PeriodicTrigger is a rate or a delay, and setting the clock must not disturb those.
    this.onWallClock = !(trigger instanceof PeriodicTrigger);
    InstantSource steady = () -> time.monotonicInstant(time.nowNanos());
    this.clock = onWallClock ? time.clock() : steady.withZone(time.clock().getZone());
    ask();
  }

  /** The time is due only when its clock says so, whenever the engine happens to wake. */
  @Override
  long lateNanos(long nowNanos) {
    if (wasCorrected()) {
      lastStart = null;
      askAndSurvive(nowNanos);
    } else if (askAgainAtNanos <= nowNanos) {
      askAndSurvive(nowNanos);
    }
    Instant next = due;
    return next == null || askAgainAtNanos != Timebase.NEVER
        ? -1
        : Timebase.nanosBetween(next, clock.instant());
  }

  @Override
  boolean moveOn(long startNanos, long endNanos) {
    long nowNanos = context.time.nowNanos();
    Instant now = clock.instant();
    // A clock that was set back during the run must not bring its time round again.
    Instant start =
        Collections.max(List.of(requireNonNull(due), now.minusNanos(nowNanos - startNanos)));
    lastStart = start;
    lastEnd = Collections.max(List.of(start, now.minusNanos(nowNanos - endNanos)));
    askAndSurvive(nowNanos);
    return due != null;
  }

  private void askAndSurvive(long nowNanos) {
    try {
      ask();
      askAgainAtNanos = Timebase.NEVER;
      failures = 0;
    } catch (Throwable failure) {
      long delayNanos = ASK_AGAIN.after(++failures).toNanos();
      FailureLog.error(
          "the trigger of " + subject(),
          "failed, and will be asked again in " + Durations.describe(delayNanos),
          failure);
      askAgainAtNanos = nowNanos + delayNanos;
    }
  }

  /**
   * Spring's cron can get stuck, at a change of the clocks or on a day such as L-30, and answer
   * with a time that it has already passed. It is then asked about later and later times, until it
   * moves on.
   */
  private void ask() {
    knownLeadNanos = context.time.wallLeadNanos();
    SimpleTriggerContext past = new SimpleTriggerContext(clock);
    // A subclass that is asked for the first time may be resuming, and then means to answer with
    // the past.
    Instant passed = trigger.getClass() == CronTrigger.class ? clock.instant() : Instant.MIN;
    if (lastStart != null) {
      passed = requireNonNull(due);
      past.update(passed, lastStart, lastEnd);
    }
    Instant next = trigger.nextExecution(past);
    Instant from = passed;
    for (int i = 0; trigger instanceof CronTrigger && next != null && !next.isAfter(from); i++) {
      if (i == MOST_STEPS) {
        throw new IllegalStateException("The cron \"" + trigger + "\" has no time after " + passed);
      }
      from = from.plus(STEP);
      past.update(from, from, from);
      next = trigger.nextExecution(past);
    }
    due = next;
  }

  private boolean wasCorrected() {
    return onWallClock
        && knownLeadNanos - context.time.wallLeadNanos() > Timebase.CORRECTION.toNanos();
  }

  @Override
  long nanosUntilDue(long nowNanos) {
    Instant next = due;
    if (askAgainAtNanos != Timebase.NEVER || next == null) {
      return Timebase.sum(askAgainAtNanos, -nowNanos);
    }
    // The clock can be read only now, which is a little after the time that is asked about.
    return wasCorrected()
        ? 0
        : Timebase.sum(
            Timebase.nanosBetween(clock.instant(), next), context.time.nowNanos() - nowNanos);
  }

  @Override
  long periodNanos() {
    return Timebase.NEVER;
  }

  @Override
  long allowedNanos() {
    return Timebase.NEVER;
  }

  @Override
  boolean endIfOver() {
    return due == null;
  }

  @Override
  boolean mindsClockSteps() {
    return onWallClock;
  }
}
