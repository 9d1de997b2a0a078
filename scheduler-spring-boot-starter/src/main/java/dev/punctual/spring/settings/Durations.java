package dev.punctual.spring.settings;

import java.time.Duration;
import org.springframework.format.annotation.DurationFormat;
import org.springframework.format.datetime.standard.DurationFormatterUtils;

/** Durations as they appear in logs and in the schedule of a job. */
public final class Durations {
  private Durations() {}

  /** Returns text such as {@code 1m30s}, to the millisecond unless it is shorter than one. */
  public static String describe(long nanos) {
    Duration duration =
        nanos < 1_000_000 ? Duration.ofNanos(nanos) : Duration.ofMillis(Math.round(nanos / 1e6));
    return DurationFormatterUtils.print(duration, DurationFormat.Style.COMPOSITE);
  }
}
