package dev.punctual.spring.internal.spring.discovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.actuate.scheduling.ScheduledTasksEndpoint;
import org.springframework.boot.actuate.scheduling.ScheduledTasksEndpoint.CronTaskDescriptor;
import org.springframework.boot.actuate.scheduling.ScheduledTasksEndpoint.IntervalTaskDescriptor;
import org.springframework.boot.actuate.scheduling.ScheduledTasksEndpoint.ScheduledTasksDescriptor;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.scheduling.config.TaskExecutionOutcome;

/** What Spring's own list of tasks, and so {@code /actuator/scheduledtasks}, says of a job. */
class TasksInForceTest {
  private static final String JOB = "CronJob.run";
  private final VirtualTime time = Apps.midnight();

  private ApplicationContextRunner app(String setting) {
    return Apps.on(time, "punctual.jobs.cron-job.run." + setting).withBean(Probe.CronJob.class);
  }

  private static ScheduledTasksDescriptor endpointOf(ApplicationContext context) {
    return new ScheduledTasksEndpoint(List.of(context.getBean(ScheduledTaskHolder.class)))
        .scheduledTasks();
  }

  private static List<String> shownIn(ApplicationContext context) {
    ScheduledTasksDescriptor tasks = endpointOf(context);
    return Stream.of(
            tasks.getCron().stream()
                .map(task -> "cron " + ((CronTaskDescriptor) task).getExpression()),
            tasks.getFixedRate().stream()
                .map(task -> "rate " + ((IntervalTaskDescriptor) task).getInterval()),
            tasks.getFixedDelay().stream()
                .map(task -> "delay " + ((IntervalTaskDescriptor) task).getInterval()))
        .flatMap(lines -> lines)
        .toList();
  }

  private static ScheduledTask onlyTaskOf(ApplicationContext context) {
    Set<ScheduledTask> tasks = context.getBean(ScheduledTaskHolder.class).getScheduledTasks();
    assertThat(tasks).hasSize(1);
    return tasks.iterator().next();
  }

  @ParameterizedTest
  @CsvSource({
    "cron=0 0 4 * * *, cron 0 0 4 * * *",
    "fixed-rate=5s, rate 5000",
    "fixed-delay=7s, delay 7000",
    "retries=1, cron */10 * * * * *"
  })
  void theEndpointShowsTheScheduleThatAPropertySets(String setting, String shown) {
    app(setting).run(context -> assertThat(shownIn(context)).containsExactly(shown));
  }

  @Test
  void theEndpointFollowsAChangeOfScheduleAtRunTime() {
    app("retries=1")
        .run(
            context -> {
              context
                  .getBean(Jobs.class)
                  .reschedule(JOB, JobSchedule.fixedRate(Duration.ofMinutes(1)));
              assertThat(shownIn(context)).containsExactly("rate 60000");
            });
  }

  @Test
  void theEndpointLeavesOutADisabledJob() {
    app("enabled=false").run(context -> assertThat(shownIn(context)).isEmpty());
  }

  static class Twice {
    @Scheduled(cron = "0 0 1 * * *")
    @Scheduled(cron = "0 0 2 * * *")
    void run() {}
  }

  @Test
  void twoAnnotationsThatOnePropertyReplacesAreShownAsOneTask() {
    Apps.on(time, "punctual.jobs.twice.run.cron=0 0 4 * * *")
        .withBean(Twice.class)
        .run(context -> assertThat(shownIn(context)).containsExactly("cron 0 0 4 * * *"));
  }

  @Test
  void aPausedJobHasNoNextExecution() {
    app("retries=1")
        .run(
            context -> {
              context.getBean(Jobs.class).pause(JOB);
              assertThat(onlyTaskOf(context).nextExecution()).isNull();
              context.getBean(Jobs.class).resume(JOB);
              assertThat(onlyTaskOf(context).nextExecution()).isNotNull();
            });
  }

  @Test
  void aTaskWithAnotherScheduleKeepsItsMethodAndOutcomeAndCanBeCancelled() {
    app("cron=0 * * * * *")
        .run(
            context -> {
              time.advance(Duration.ofSeconds(61));
              ScheduledTask task = onlyTaskOf(context);
              assertThat(task.getTask().getRunnable().toString()).endsWith("CronJob.run");
              assertThat(task.getTask().getLastExecutionOutcome().status())
                  .isEqualTo(TaskExecutionOutcome.Status.SUCCESS);
              assertThat(task.nextExecution()).isAfter(Instant.now().plusSeconds(30));

              task.cancel();
              time.advance(Duration.ofMinutes(5));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(1);
              assertThat(onlyTaskOf(context).nextExecution()).isNull();
            });
  }
}
