package dev.punctual.spring.internal.model.timetable;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.JobSettings;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One slot, at a given time. It is owed however long ago that was. */
public record OneOffTimetable(Instant time) implements Timetable {
  /**
   * For how long the success of a one-off member is remembered, so that it is not put a second
   * time.
   */
  public static final Duration MEMORY = Duration.ofDays(7);

  /** Returns until when a member that has finished at a time is remembered. */
  public static Instant rememberedUntil(Instant finished, JobSettings settings) {
    return finished.plus(
        Collections.max(List.of(MEMORY, Duration.between(settings.keptSince(finished), finished))));
  }

  /** Rounds the time up to what a database keeps, so that the run is never early. */
  public OneOffTimetable {
    time = time.plusNanos(999_999).truncatedTo(ChronoUnit.MILLIS);
  }

  @Override
  public Instant first(Instant start) {
    return time;
  }

  @Override
  public Instant firstWhenSetAt(Instant now) {
    return time;
  }

  @Override
  public @Nullable Instant after(Instant slot) {
    return slot.isBefore(time) ? time : null;
  }

  @Override
  public Stretch upTo(Instant slot, Instant limit) {
    return Stretch.of(slot);
  }

  @Override
  public @Nullable MissedRuns usualPolicy() {
    return null;
  }

  @Override
  public boolean isSameAs(Timetable other) {
    return equals(other);
  }

  @Override
  public boolean isOneTime() {
    return true;
  }

  @Override
  public boolean followsWallClock() {
    return true;
  }

  @Override
  public String toString() {
    return "at " + time;
  }
}
