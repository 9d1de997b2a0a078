package dev.punctual.spring.test;

import dev.punctual.VirtualTime;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.time.Clock;

/**
 * Runs the Punctual schedulers of a test's context on a {@link VirtualTime}, which the test injects
 * and advances. The context's primary {@link Clock} is that time's wall clock.
 *
 * <p>Time is part of the context, so tests that share a cached context share it too.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface WithVirtualTime {
  /** The local date and time at which the context starts, such as {@code 2030-03-01T12:00}. */
  String start() default "2030-01-01T00:00";

  /** The zone of the clock, and so of every cron that names none. */
  String zone() default "UTC";
}
