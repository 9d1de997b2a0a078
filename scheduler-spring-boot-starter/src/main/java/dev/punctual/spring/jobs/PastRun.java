package dev.punctual.spring.jobs;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A run that has ended. Only Punctual implements this, and later releases may add methods. */
public interface PastRun {
  /** Returns the time that it was for, as in {@link JobRun}. */
  Instant slot();

  /** Returns when it started. */
  Instant start();

  /** Returns the host name and the process id of the instance that made it. */
  String node();

  /** Returns which attempt at the slot it was, from 1. */
  int attempt();

  /** Tells whether it was an extra run that somebody asked for, as in {@link JobRun}. */
  boolean onRequest();

  /**
   * Returns who asked for this extra run or past slot, if that was somebody who was signed in at
   * the endpoint or the page.
   */
  @Nullable String requestedBy();

  /** Returns how it ended. */
  Outcome outcome();

  /** Returns how long its work took, or zero if it {@link #wasLost}. */
  Duration duration();

  /** Tells whether its node died, froze or was cut off, so that its duration is not known. */
  boolean wasLost();

  /** Returns its start minus its due time, which is zero for a run on request. */
  Duration lateness();

  /** Returns what went wrong, or null for a success. */
  @Nullable Failure error();

  /** Returns its trace, if the application has Micrometer Tracing. */
  @Nullable String traceId();

  /**
   * An exception, as text of a bounded length.
   *
   * @param type the name of its class
   * @param message its message, cut to 500 characters
   * @param stackTrace its stack trace with those of its causes, which is kept only for a job's
   *     {@linkplain JobStatus#lastFailure last failure}
   */
  record Failure(String type, String message, @Nullable String stackTrace) {}
}
