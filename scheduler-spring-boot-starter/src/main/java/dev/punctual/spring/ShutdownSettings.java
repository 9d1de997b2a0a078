package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/**
 * The shutdown settings of Spring's scheduler, which has no getters for them, and what they mean
 * here.
 */
final class ShutdownSettings {
  volatile boolean waitForTasks;
  volatile boolean acceptAfterClose;
  volatile long awaitMillis;
  volatile boolean runDelayed = true;
  volatile boolean keepRepeating;
  private volatile Duration phaseTimeout = Duration.ofSeconds(30);

  void readPhaseTimeout(Environment environment) {
    phaseTimeout =
        Binder.get(environment)
            .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
            .orElse(phaseTimeout);
  }

  /**
   * A run gets at least as long as Spring's scheduler would give it.
   *
   * @param graceful false for a bare {@code shutdown()}, which interrupts unless told to wait
   */
  Closing.Policy policy(boolean graceful) {
    long awaitNanos = MILLISECONDS.toNanos(awaitMillis);
    long graceNanos;
    if (waitForTasks && awaitNanos > 0) {
      graceNanos = awaitNanos;
    } else {
      graceNanos =
          graceful || waitForTasks ? Math.max(awaitNanos, NANOSECONDS.convert(phaseTimeout)) : 0;
    }
    boolean late = waitForTasks || acceptAfterClose;
    return new Closing.Policy(
        graceNanos, late, waitForTasks && awaitNanos > 0 && runDelayed, late && keepRepeating);
  }
}
