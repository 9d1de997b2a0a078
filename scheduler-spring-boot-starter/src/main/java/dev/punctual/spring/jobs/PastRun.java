package dev.punctual.spring.jobs;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A run that has ended.
 *
 * @param slot the time that it was for, as in {@link JobRun}
 * @param start when it started
 * @param node the host name and the process id of the instance that made it
 * @param attempt which attempt at the slot it was, from 1
 * @param onRequest whether somebody asked for it
 * @param outcome how it ended
 * @param duration how long its work took
 * @param lateness its start minus its due time; zero for a run on request
 * @param error what went wrong, or null for a success
 * @param traceId its trace, if the application has Micrometer Tracing
 */
public record PastRun(
    Instant slot,
    Instant start,
    String node,
    int attempt,
    boolean onRequest,
    Outcome outcome,
    Duration duration,
    Duration lateness,
    @Nullable Failure error,
    @Nullable String traceId) {

  /**
   * An exception, as text of a bounded length.
   *
   * @param type the name of its class
   * @param message its message, cut to 500 characters
   * @param stackTrace its stack trace with those of its causes, which is kept only for a job's
   *     {@linkplain JobStatus#lastFailure last failure}
   */
  public record Failure(String type, String message, @Nullable String stackTrace) {}
}
