package dev.punctual.spring.jobs;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a {@code Scheduled} method a name of its own, and says what its job needs.
 *
 * <pre>
 * &#64;PunctualJob(name = "billing", exactlyOnce = true, timeout = "30m")
 * &#64;Scheduled(cron = "0 0 3 * * *", zone = "UTC")
 * void charge() {
 *   accounts.chargeAll();
 * }
 * </pre>
 *
 * <p>Each attribute but the name is the job's setting of that name. The job's own properties beat
 * it, and it beats {@code punctual.defaults}. An attribute that has its default value sets nothing,
 * so only a property can switch off a default that is {@code true}.
 *
 * <p>Text may have placeholders, and this may be a meta-annotation. A bad value stops start-up.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface PunctualJob {
  /**
   * The job's name, in place of {@code <class>.<method>}. Its properties are then under {@code
   * punctual.jobs.<name>}, and its method can move freely. A durable job that gets a name keeps
   * what was stored under its class and method.
   */
  String name() default "";

  /** Whether the job's state lives in the database, so that each slot is run at least once. */
  boolean durable() default false;

  /**
   * Whether each run is one transaction, which also stores the run's success. This implies {@link
   * #durable}. Where it cannot be so, start-up stops or the run fails before it commits.
   */
  boolean exactlyOnce() default false;

  /** The bean that begins that transaction, if several managers are on the job's database. */
  String transactionManager() default "";

  /** Whether each run takes place on one node at most, behind a lock of ShedLock's. */
  boolean oncePerCluster() default false;

  /** How long a run may last before it is interrupted, such as {@code 30m}. */
  String timeout() default "";

  /**
   * What becomes of slots that the job falls behind by: {@code skip}, {@code run-once} or {@code
   * catch-up}.
   */
  String missedRuns() default "";

  /** The greatest random delay of a run, such as {@code 5m}. */
  String jitter() default "";

  /** How long after its slot a run may still start, such as {@code 1h}. */
  String startWithin() default "";

  /** How many further attempts a slot gets after a failure or a timeout. */
  int retries() default -1;

  /** The time until the first retry, which doubles for each further one, such as {@code 10s}. */
  String retryDelay() default "";

  /** The exceptions that are worth a retry, also as a cause. */
  Class<? extends Throwable>[] retryOn() default {};

  /** Jobs that share this value never run together. */
  String exclusiveGroup() default "";

  /** The job whose latest slot must have succeeded before a slot of this one runs. */
  String after() default "";

  /** For how long runs and changes are kept beyond the latest ones, such as {@code 400d}. */
  String keepRuns() default "";

  /** The former name of a durable job, whose stored state it keeps. */
  String renamedFrom() default "";

  /** How long a node that has died holds up the others, such as {@code 30s}. */
  String lockAtMostFor() default "";

  /** How long a run that is once per cluster keeps other nodes from repeating it. */
  String lockAtLeastFor() default "";
}
