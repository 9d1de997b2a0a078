package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/**
 * Punctual's settings. Those of single jobs are read by {@link PropertyReader}.
 *
 * @param enabled Whether Punctual runs scheduled tasks. When false, Spring's own scheduler does.
 * @param worker Whether this node runs clustered jobs. When false, it shows and controls durable
 *     jobs and runs only its local ones.
 * @param scheduling Whether @Scheduled methods run.
 * @param pool The threads and the queue.
 * @param defaults Settings of every job that does not set its own.
 * @param store The tables of clustered and durable jobs.
 * @param health The health contributor.
 */
@ConfigurationProperties("punctual")
public record PunctualProperties(
    @DefaultValue("true") Boolean enabled,
    @DefaultValue("true") Boolean worker,
    @DefaultValue Scheduling scheduling,
    @DefaultValue Pool pool,
    @DefaultValue @NestedConfigurationProperty JobSettings defaults,
    @DefaultValue Store store,
    @DefaultValue Health health) {
  /** What the annotations above and below give when no property is set. */
  static final PunctualProperties DEFAULTS =
      new PunctualProperties(
          true,
          true,
          new Scheduling(null),
          new Pool(null, Duration.ofSeconds(60), null),
          JobSettings.NONE,
          new Store(SchemaMode.EMBEDDED),
          new Health(null));

  /**
   * Whether scheduled methods run.
   *
   * @param enabled Whether @Scheduled methods run. When not set, they do if the application
   *     has @EnableScheduling.
   */
  public record Scheduling(@Nullable Boolean enabled) {}

  /**
   * The threads and the queue.
   *
   * @param maxSize Greatest number of threads. They are added only while due tasks wait behind slow
   *     ones. Defaults to spring.task.scheduling.pool.size if that is set, and else to half of the
   *     connection pool's size, from 1 to 16.
   * @param keepAlive How long an added thread stays when it is idle.
   * @param queueCapacity Number of waiting tasks past which a new one is rejected. Unbounded when
   *     not set.
   */
  public record Pool(
      @Nullable Integer maxSize,
      @DefaultValue("60s") Duration keepAlive,
      @Nullable Integer queueCapacity) {}

  /**
   * The tables of clustered and durable jobs.
   *
   * @param initializeSchema When to create the tables that are missing.
   */
  public record Store(@DefaultValue("embedded") SchemaMode initializeSchema) {}

  /**
   * The health contributor.
   *
   * @param maxOverdue How overdue a job may be before the application's health is DOWN. It never is
   *     when this is not set.
   */
  public record Health(@Nullable Duration maxOverdue) {}

  /** Refuses values that are out of range. */
  PunctualProperties checked() {
    positive("punctual.pool.max-size", pool.maxSize());
    positive("punctual.pool.queue-capacity", pool.queueCapacity());
    positive("punctual.pool.keep-alive", pool.keepAlive());
    positive("punctual.health.max-overdue", health.maxOverdue());
    return this;
  }

  public static void positive(String property, @Nullable Integer value) {
    if (value != null && value < 1) {
      throw new InvalidConfigurationPropertyValueException(
          property, value, "It must be at least 1. Leave it out for the default.");
    }
  }

  private static void positive(String property, @Nullable Duration value) {
    if (value != null && value.compareTo(Duration.ZERO) <= 0) {
      throw new InvalidConfigurationPropertyValueException(
          property, value, "It must be positive, such as 60s.");
    }
  }
}
