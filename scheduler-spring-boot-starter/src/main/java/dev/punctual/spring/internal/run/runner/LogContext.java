package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobRun;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.util.ClassUtils;

/**
 * What a run puts into SLF4J's MDC, which an application that logs in another way does not have.
 * The keys are under {@code punctual}, because ECS nests them at each dot and drops a line in which
 * the application has used the same first word.
 */
record LogContext(@Nullable String job, @Nullable String slot, @Nullable String attempt) {
  private static final String JOB = "punctual.job";
  private static final String SLOT = "punctual.slot";
  private static final String ATTEMPT = "punctual.attempt";
  private static final boolean PRESENT =
      ClassUtils.isPresent("org.slf4j.MDC", LogContext.class.getClassLoader());

  /** Jobs often share a slot, and its text takes longer to write than all the rest. */
  private static volatile Map.Entry<Instant, String> lastSlot = Map.entry(Instant.MIN, "");

  static LogContext of(JobRun run) {
    Map.Entry<Instant, String> slot = lastSlot;
    if (!slot.getKey().equals(run.slot())) {
      slot = Map.entry(run.slot(), run.slot().toString());
      lastSlot = slot;
    }
    return new LogContext(
        run.job(), slot.getValue(), run.attempt() == 1 ? "1" : Integer.toString(run.attempt()));
  }

  /** Puts this into the calling thread's log lines, and returns what was there. */
  LogContext makeCurrent() {
    LogContext before =
        PRESENT ? new LogContext(MDC.get(JOB), MDC.get(SLOT), MDC.get(ATTEMPT)) : this;
    restore();
    return before;
  }

  void restore() {
    if (PRESENT) {
      set(JOB, job);
      set(SLOT, slot);
      set(ATTEMPT, attempt);
    }
  }

  private static void set(String key, @Nullable String value) {
    if (value == null) {
      MDC.remove(key);
    } else {
      MDC.put(key, value);
    }
  }

  /** Returns the id that Micrometer Tracing gives the calling thread's log lines. */
  static @Nullable String traceId() {
    return PRESENT ? MDC.get("traceId") : null;
  }
}
