package dev.punctual.spring.guarantees;

import static org.awaitility.Awaitility.await;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.autoconfigure.PunctualAutoConfiguration;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.PunctualDataSource;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.support.AutowireCandidateQualifier;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/**
 * One node of an application, on a virtual time of its own. A test describes it, and then starts
 * it.
 */
public final class Shop implements AutoCloseable {
  public static final Instant FIRST_SLOT = Instant.parse("2030-01-01T01:00:00Z");

  public final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();
  public final Wire wire = new Wire();
  public final VirtualTime time;

  /** The application's data source, which is also Punctual's unless another is marked for it. */
  public DataSource source;

  /** How a charge is written, and the manager of that. Both are JDBC's unless a test sets them. */
  public Consumer<String> insert;

  public Supplier<PlatformTransactionManager> manager = () -> new JdbcTransactionManager(source);

  @EnableAsync(proxyTargetClass = true)
  @EnableAspectJAutoProxy(proxyTargetClass = true)
  @EnableScheduling
  @EnableTransactionManagement(proxyTargetClass = true)
  @ImportAutoConfiguration({TaskSchedulingAutoConfiguration.class, PunctualAutoConfiguration.class})
  static class Application {}

  /** Describes a node that starts at a time or, for null, runs on the real clock. */
  public Shop(DataSource database, Instant start) {
    this.source = wire.to(database);
    this.time = start == null ? null : new VirtualTime(start.atZone(ZoneOffset.UTC));
    context.register(Application.class, Shapes.Service.class);
    with(
        "punctual.store.initialize-schema=always",
        "punctual.defaults.retries=1",
        "punctual.defaults.retry-delay=1s");
  }

  public Shop with(Class<?>... beans) {
    Stream.of(beans).forEach(context::register);
    return this;
  }

  public Shop with(String... properties) {
    TestPropertyValues.of(properties).applyTo(context);
    return this;
  }

  public Shop over(DataSource other) {
    source = other;
    return this;
  }

  /** Gives Punctual a data source of its own. */
  public Shop storingIn(DataSource database) {
    RootBeanDefinition marked = new RootBeanDefinition(DataSource.class, () -> wire.to(database));
    marked.addQualifier(new AutowireCandidateQualifier(PunctualDataSource.class));
    marked.setDefaultCandidate(false);
    context.registerBeanDefinition("jobDataSource", marked);
    return this;
  }

  public Shop start(Till.Fault fault) {
    JdbcTemplate jdbc = new JdbcTemplate(source);
    Consumer<String> work =
        insert != null
            ? insert
            : tenant ->
                jdbc.update(
                    "insert into charge (id, tenant) values (?, ?)",
                    UUID.randomUUID().toString(),
                    tenant);
    context.getBeanFactory().registerSingleton("dataSource", source);
    context.registerBean(
        "transactionManager",
        PlatformTransactionManager.class,
        manager,
        bean -> bean.setPrimary(true));
    context.registerBean(Till.class, () -> new Till(wire, fault, work));
    if (time != null) {
      context.registerBean(VirtualTime.class, () -> time);
    }
    context.refresh();
    return this;
  }

  public Shop start() {
    return start(Till.Fault.NONE);
  }

  public Jobs jobs() {
    return context.getBean(Jobs.class);
  }

  /** Returns the application's only job. */
  public JobStatus job() {
    return jobs().list().get(0);
  }

  public List<Outcome> outcomes() {
    return jobs().history(job().name()).stream().map(PastRun::outcome).toList();
  }

  /** Lets time pass in small steps, since a run may be on a thread of its own. */
  public Shop until(Callable<Boolean> condition) {
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(1))
        .atMost(Duration.ofSeconds(30))
        .until(
            () -> {
              if (time != null && !isAtWork()) {
                time.advance(Duration.ofSeconds(2));
              }
              return condition.call();
            });
    return this;
  }

  private boolean isAtWork() {
    return context.getBean(JobCatalog.class).allActive().stream()
        .flatMap(job -> job.openRuns().stream())
        .anyMatch(Run::hasThread);
  }

  /** Passes an hour, in which the job has one slot and all of its attempts. */
  public Shop passAnHour() {
    time.advance(Duration.ofHours(1));
    return this;
  }

  @Override
  public void close() {
    if (wire.isCut() && time != null) {
      wire.mend();
      time.advance(Duration.ofSeconds(5)); // Its run is still trying to record its end.
    }
    context.close();
  }
}
