package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Moves the tasks that wait for a time of day when the wall clock is set, or the machine wakes. */
final class WallClockWatch {
  private static final long INTERVAL_SECONDS = 5;

  /** Less than this is left to add up. A task that wakes early checks the clock by itself. */
  private static final long TOLERANCE_MILLIS = 20;

  private final Backend backend;
  private final Set<Series> followers = ConcurrentHashMap.newKeySet();
  private boolean started;
  private long knownOffsetMillis;

  WallClockWatch(Backend backend) {
    this.backend = backend;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It ends with the housekeeper.
  synchronized void add(Series series) {
    followers.add(series);
    if (!started) {
      started = true;
      ClockOffset offset = new ClockOffset(backend.clock(), backend);
      knownOffsetMillis = offset.millis();
      backend.housekeeper.scheduleWithFixedDelay(
          () -> check(offset), INTERVAL_SECONDS, INTERVAL_SECONDS, SECONDS);
    }
  }

  void remove(Series series) {
    followers.remove(series);
  }

  private void check(ClockOffset offset) {
    long offsetMillis = offset.millis();
    long stepMillis = offsetMillis - knownOffsetMillis;
    if (Math.abs(stepMillis) <= TOLERANCE_MILLIS) {
      return;
    }
    knownOffsetMillis = offsetMillis;
    if (-stepMillis > ClockOffset.CORRECTION_MILLIS) {
      Backend.LOG.warn(
          "The wall clock was set back by more than 3 hours, to "
              + backend.clock().instant()
              + ". Cron jobs go on from the new time, and may repeat runs they have already made");
    }
    followers.forEach(Series::rearm);
  }
}
