package dev.punctual.spring.internal.autoconfigure;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Outage;
import dev.punctual.spring.testing.Probe;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.env.RandomValuePropertySource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * If an application with a clustered job starts, the job runs. If it need not run, no store is
 * needed.
 */
class StoreTrialTest {
  private static final String CLUSTERED = "punctual.defaults.once-per-cluster=true";
  private static final String DURABLE = "punctual.defaults.durable=true";

  @RegisterExtension final Logs logs = new Logs();
  private final Outage database = new Outage();
  private final VirtualTime time = Apps.midnight();

  private ApplicationContextRunner app(String... properties) {
    return Apps.on(time, properties)
        .withBean(Probe.CronJob.class)
        .withBean(DataSource.class, () -> database);
  }

  private LockProvider ownProvider() {
    return new JdbcTemplateLockProvider(
        JdbcTemplateLockProvider.Configuration.builder()
            .withJdbcTemplate(new JdbcTemplate(database))
            .usingDbTime()
            .build());
  }

  private void createLockTable() {
    database.sql().execute("runscript from 'classpath:/dev/punctual/store/shedlock-h2.sql'");
  }

  private void expectARun(ApplicationContext context) {
    time.advance(Duration.ofSeconds(10));
    assertThat(context.getBean(Probe.class).runs()).isEqualTo(1);
  }

  @Test
  void aProviderWithNoTableStopsStartUpAndBothOfItsRemediesWork() {
    ApplicationContextRunner own = app(CLUSTERED).withBean(LockProvider.class, this::ownProvider);
    own.run(
        context ->
            assertThat(Apps.failureOf(context))
                .contains(
                    "shedlock-*.sql", "remove your LockProvider bean", "initialize-schema=always"));

    app(CLUSTERED, "punctual.store.initialize-schema=always").run(this::expectARun);
    database.sql().execute("drop table shedlock");
    createLockTable();
    own.run(this::expectARun);
  }

  @Test
  void aProviderThatGrantsNoLockStopsStartUp() {
    ExtensibleLockProvider refusing = request -> Optional.empty();
    app(CLUSTERED)
        .withBean(LockProvider.class, () -> refusing)
        .run(
            context ->
                assertThat(Apps.failureOf(context)).contains("refuses locks that nobody holds"));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aStoreThatIsOnlyDownStopsNothingAndItsCauseIsShown(boolean own) {
    if (own) {
      createLockTable();
    }
    database.down = true;
    (own ? app(CLUSTERED).withBean(LockProvider.class, this::ownProvider) : app(CLUSTERED))
        .run(
            context -> {
              time.advance(Duration.ofSeconds(10));
              assertThat(context.getBean(Jobs.class).get(Node.JOB).storeError())
                  .contains("Connection refused");
              assertThat(logs.warnings())
                  .hasSize(2)
                  .allMatch(line -> line.contains("Connection refused"));
              database.down = false;
              time.advance(Duration.ofSeconds(1));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(1);
            });
  }

  @Test
  void aDurableJobNamesTheCauseOfAnOutageAtStartUp() {
    database.down = true;
    app(DURABLE)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("that it is up", "Connection refused"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"punctual.scheduling.enabled=false", "punctual.defaults.enabled=false"})
  void jobsThatAreSwitchedOffNeedNoDatabase(String off) {
    database.down = true;
    app(DURABLE, off).run(context -> assertThat(context).hasNotFailed());
    Apps.scheduling(DURABLE, off)
        .withBean(Probe.CronJob.class)
        .run(context -> assertThat(context).hasNotFailed());
  }

  @Test
  void anApplicationThatHasNotEnabledSchedulingNeedsNoDatabase() {
    Apps.bare()
        .withPropertyValues(DURABLE)
        .withBean(Probe.CronJob.class)
        .run(context -> assertThat(context).hasNotFailed());
  }

  @EnableAutoConfiguration
  static class Training {
    Training(Jobs jobs) {
      jobs.schedule(
          "added",
          JobSchedule.fixedRate(Duration.ofHours(1)),
          () -> System.out.println("UNLOCKED"));
    }

    public static void main(String[] arguments) {
      Apps.full(Training.class, Apps.Scheduling.class, Probe.CronJob.class)
          .web(WebApplicationType.NONE)
          .run(arguments);
    }
  }

  @Test
  void aTrainingRunForClassDataSharingNeedsNoDatabase() throws Exception {
    Process training =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Dspring.context.exit=onRefresh",
                "-cp",
                System.getProperty("java.class.path"),
                Training.class.getName(),
                "--" + DURABLE,
                "--spring.datasource.url=jdbc:h2:mem:absent;IFEXISTS=TRUE")
            .redirectErrorStream(true)
            .start();
    String output = new String(training.getInputStream().readAllBytes(), UTF_8);

    assertThat(training.waitFor()).as(output).isZero();
    assertThat(output).doesNotContain("UNLOCKED");
  }

  static class Spread extends Probe {
    @Scheduled(cron = "${spread}")
    void run() {
      record();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "'spread=0 ${random.int[0,2]} 3 * * *', enabled=true",
    "spread=@daily, 'cron=0 ${random.int[0,59]} 3 * * *'",
    "spread=@daily, 'fixed-rate=${random.int[50,70]}s'"
  })
  void aScheduleThatEachNodeDrawsForItselfIsRefusedOnlyInACluster(
      String annotation, String setting) {
    ApplicationContextRunner app =
        Apps.on(time, annotation, "punctual.jobs.spread.run." + setting)
            .withInitializer(
                context -> RandomValuePropertySource.addToEnvironment(context.getEnvironment()))
            .withBean(DataSource.class, () -> database)
            .withBean(Spread.class);

    app.run(context -> assertThat(context).hasNotFailed());
    app.withPropertyValues(CLUSTERED)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("drawn anew on each node", ".run.jitter"));
  }

  static class AtEachStart extends Probe {
    @Scheduled(fixedRate = Long.MAX_VALUE)
    void run() {
      record();
    }
  }

  @Test
  void aJobWithAnEndlessPeriodRunsAfterEachStartThoughTheDefaultIsDurable() {
    for (int start = 0; start < 2; start++) {
      Apps.on(time, DURABLE)
          .withBean(DataSource.class, () -> database)
          .withBean(AtEachStart.class)
          .run(this::expectARun);
    }
  }
}
