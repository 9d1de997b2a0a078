package dev.punctual.spring.testing;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.autoconfigure.PunctualAutoConfiguration;
import dev.punctual.spring.internal.autoconfigure.PunctualMetricsAutoConfiguration;
import dev.punctual.spring.internal.observe.actuator.JobHealth;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobStatus;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.util.ClassUtils;

/** One instance of an application on a database, with a job that is called {@link #JOB}. */
public final class Node implements AutoCloseable {
  public static final String JOB = "CronJob.run";

  public final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();
  public final Outage database;
  public final VirtualTime time;
  public final Probe job;
  public final Jobs jobs;

  /**
   * Takes a null time for the real one. A setting with no dot is the job's, and {@code
   * context.beans} names further classes.
   */
  public Node(Outage shared, VirtualTime time, String... settings) {
    this.database = shared.another();
    this.time = time;
    TestPropertyValues.of(
            Stream.of(settings)
                .map(
                    each ->
                        each.matches("[\\w-]+=.*") ? "punctual.jobs.cron-job.run." + each : each))
        .applyTo(context);
    context.setClassLoader(Apps.WITHOUT_INTEGRATION);
    context.register(Apps.Scheduling.class, Probe.CronJob.class, Starter.class);
    for (String bean :
        context.getEnvironment().getProperty("context.beans", String[].class, new String[0])) {
      context.register(ClassUtils.resolveClassName(bean, null));
    }
    context.registerBean(SimpleMeterRegistry.class, () -> new SimpleMeterRegistry());
    context.registerBean(DataSource.class, () -> database);
    if (time != null) {
      context.registerBean(VirtualTime.class, () -> time);
    }
    context.refresh();
    job = context.getBean(Probe.class);
    jobs = context.getBean(Jobs.class);
  }

  @ImportAutoConfiguration({
    TaskSchedulingAutoConfiguration.class,
    PunctualAutoConfiguration.class,
    PunctualMetricsAutoConfiguration.class
  })
  public static class Starter {}

  /** Advances to so many seconds after {@link Apps#midnight}. */
  public Node to(long second) {
    time.advance(Duration.between(time.clock().instant(), at(second)));
    return this;
  }

  public static Instant at(long second) {
    return Apps.midnight().clock().instant().plusSeconds(second);
  }

  public JobHealth health(Duration maxOverdue) {
    return new JobHealth(
        context.getBean(Schedulers.class),
        context.getBean(JobCatalog.class),
        context.getBean(Cluster.class)::wentBackAt,
        maxOverdue);
  }

  public JobStatus status() {
    return jobs.get(JOB);
  }

  @Override
  public void close() {
    context.close();
  }
}
