package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.util.Collection;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Tells the series and the triggers when the wall clock is set, or the machine wakes. */
final class ClockSteps {
  private static final Log LOG = LogFactory.getLog(ClockSteps.class);
  private static final long INTERVAL_NANOS = SECONDS.toNanos(5);

  /** Less than this is left to add up. A series that wakes early checks the clock by itself. */
  private static final long TOLERANCE_NANOS = MILLISECONDS.toNanos(20);

  private final SchedulerContext context;
  private final Collection<RepeatingFuture> repeating;
  private final AtomicBoolean started = new AtomicBoolean();
  private final AtomicBoolean checking = new AtomicBoolean();

  /** How far the wall clock was ahead of the monotonic one. One check at a time uses it. */
  private long knownLeadNanos;

  ClockSteps(SchedulerContext context, Collection<RepeatingFuture> repeating) {
    this.context = context;
    this.repeating = repeating;
  }

  /** Starts to check for steps once there is something that they would affect. */
  @SuppressWarnings("FutureReturnValueIgnored") // The housekeeper logs what its tasks throw.
  void followFor(RepeatingFuture added) {
    if (added.mindsClockSteps() && started.compareAndSet(false, true)) {
      knownLeadNanos = context.time.wallLeadNanos();
      if (!context.host.announcesClockSteps(
          () -> context.housekeeper.after(INTERVAL_NANOS, this::checkSoon))) {
        context.housekeeper.every(INTERVAL_NANOS, this::checkSoon);
      }
    }
  }

  /** Any clock but the system's is the application's code, which must not hold up a timeout. */
  private void checkSoon() {
    if (context.time.clock().getClass() == Clock.systemUTC().getClass()) {
      check();
    } else if (checking.compareAndSet(false, true)) {
      context.housekeeper.runAside(
          () -> {
            try {
              check();
            } finally {
              checking.set(false);
            }
          });
    }
  }

  private void check() {
    long stepNanos = context.time.wallLeadNanos() - knownLeadNanos;
    if (Math.abs(stepNanos) <= TOLERANCE_NANOS) {
      return;
    }
    knownLeadNanos += stepNanos;
    if (-stepNanos > Timebase.CORRECTION.toNanos()) {
      String line =
          "The wall clock was set back by more than 3 hours, to "
              + context.time.clock().instant()
              + ". Cron jobs go on from the new time, and may repeat runs they have already made";
      context.housekeeper.runAside(() -> LOG.warn(line));
    }
    repeating.stream()
        .filter(RepeatingFuture::mindsClockSteps)
        .forEach(RepeatingFuture::clockStepped);
  }
}
