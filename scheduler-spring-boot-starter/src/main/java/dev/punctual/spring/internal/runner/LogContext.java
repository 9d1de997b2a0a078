package dev.punctual.spring.internal.runner;

import dev.punctual.spring.internal.settings.JobNames;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.util.ClassUtils;

/** SLF4J's MDC, which an application that logs in another way does not have. */
final class LogContext {
  private static final boolean PRESENT =
      ClassUtils.isPresent("org.slf4j.MDC", LogContext.class.getClassLoader());

  private LogContext() {}

  /** Names the job in the calling thread's log lines, and returns the name that was there. */
  static @Nullable String swapJob(@Nullable String job) {
    if (!PRESENT) {
      return null;
    }
    String before = MDC.get(JobNames.TAG);
    if (job == null) {
      MDC.remove(JobNames.TAG);
    } else {
      MDC.put(JobNames.TAG, job);
    }
    return before;
  }

  /** Returns the id that Micrometer Tracing gives the calling thread's log lines. */
  static @Nullable String traceId() {
    return PRESENT ? MDC.get("traceId") : null;
  }
}
