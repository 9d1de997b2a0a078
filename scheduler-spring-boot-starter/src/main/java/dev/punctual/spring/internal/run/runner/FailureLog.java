package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.support.Failures;
import java.util.Arrays;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Says what went wrong with a job or a task, in a sentence that starts with its name. */
final class FailureLog {
  static final Log LOG = LogFactory.getLog("dev.punctual.spring.Jobs");

  private FailureLog() {}

  /** An exception that cannot be printed must not end its job's schedule. */
  static void error(String subject, String event, @Nullable Throwable failure) {
    try {
      LOG.error(sentence(subject, event), failure);
    } catch (RuntimeException unprintable) {
      LOG.error(sentence(subject, "failed in a way that could not be logged"), unprintable);
    }
  }

  /** Warns of a run that was stopped, with the stack at which it was. */
  static void stopped(String subject, String event, Throwable where) {
    LOG.warn(sentence(subject, event) + Failures.lines(Arrays.stream(where.getStackTrace())));
  }

  private static String sentence(String subject, String event) {
    return StringUtils.capitalize(subject + " " + event);
  }
}
