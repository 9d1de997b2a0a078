package dev.punctual.spring.internal.spring.control;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;

/** Jobs and members that run once, at a given time. */
class OneOffTest {
  @RegisterExtension final Nodes nodes = new Nodes("enabled=false");

  private final Probe task = new Probe();
  private final List<String> keys = new CopyOnWriteArrayList<>();

  private static JobSchedule at(long second) {
    return JobSchedule.at(Node.at(second));
  }

  /** Settings with no dot are those of the job or the family {@code remind}. */
  private Node start(long second, String... settings) {
    return nodes.startAt(
        second,
        Stream.of(settings).map(each -> "punctual.jobs.remind." + each).toArray(String[]::new));
  }

  private JobFamily family(Node node) {
    return node.jobs.family(
        "remind",
        key -> {
          keys.add(key);
          task.record();
        });
  }

  @OfBothKinds
  void aJobRunsOnceAtItsTimeAndThenHasFinished(String kind) {
    Node node = start(0, kind);
    Future<?> future = node.jobs.schedule("remind", at(86_400), task::record);

    assertThat(node.to(86_399).jobs.get("remind"))
        .returns(Node.at(86_400), JobStatus::nextRun)
        .returns("at 2030-01-02T00:00:00Z", JobStatus::schedule)
        .returns(false, JobStatus::repeats);
    assertThat(task.runs()).isZero();

    node.to(200_000);
    assertThat(task.attempts()).containsExactly("86400#1");
    assertThat(node.jobs.get("remind").state()).isEqualTo(JobStatus.State.FINISHED);
    assertThat(node.jobs.history("remind")).hasSize(1);
    assertThat(future).isDone().isNotCancelled();
  }

  @OfBothKinds
  void aTimeThatHasPassedRunsAtOnceAndAFinishedJobsNameCanBeUsedAgain(String kind) {
    Node node = start(1_000, kind, "missed-runs=skip");
    node.jobs.schedule("remind", at(500), task::record);
    node.to(1_001).jobs.schedule("remind", at(400), task::record);
    node.to(1_030);

    assertThat(task.attempts()).containsExactly("500#1", "400#1");
  }

  @OfBothKinds
  void aTimeBetweenTwoMillisecondsIsNeverEarly(String kind) {
    Node node = start(0, kind);
    node.jobs.schedule("remind", JobSchedule.at(Node.at(10).plusNanos(1)), task::record);

    node.to(10);
    assertThat(task.runs()).isZero();
    node.time.advance(Duration.ofMillis(1));
    assertThat(task.runs()).isOne();
  }

  @OfBothKinds
  void aJobCanBeRescheduledToOneTimeAndBack(String kind) {
    Node node = start(5, kind);
    node.jobs.schedule("remind", JobSchedule.cron("*/10 * * * * *"), task::record);
    node.to(15).jobs.reschedule("remind", at(3));
    node.to(95).jobs.resetSchedule("remind");
    node.to(105);

    assertThat(task.attempts()).containsExactly("10#1", "3#1", "100#1");
  }

  @OfBothKinds
  void aMemberLeavesAtItsSuccessAndTheSameKeyAndTimeChangeNothing(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    family.put("order-1", at(60));
    family.put("order-2", at(120));

    node.to(61);
    family.put("order-1", at(60));
    assertThat(family.keys()).containsExactly("order-2");

    node.to(200);
    assertThat(keys).containsExactly("order-1", "order-2");
    assertThat(node.jobs.list()).map(JobStatus::family).doesNotContain("remind");
    MeterRegistry meters = node.context.getBean(MeterRegistry.class);
    assertThat(
            meters
                .get("punctual.runs")
                .tags("job.name", "remind", "outcome", "success")
                .timer()
                .count())
        .isEqualTo(2);
    assertThat(
            meters
                .get("punctual.last.success")
                .tag("job.name", "remind")
                .timeGauge()
                .value(SECONDS))
        .isEqualTo((double) Node.at(120).getEpochSecond());

    family.put("order-1", at(30));
    node.to(210);
    assertThat(keys).containsExactly("order-1", "order-2", "order-1");
    assertThat(family.keys()).isEmpty();
  }

  @OfBothKinds
  void aSuccessIsRememberedForSevenDays(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    family.put("order", at(60));

    node.to(Duration.ofDays(6).toSeconds());
    family.put("order", at(60));
    node.to(Duration.ofDays(8).toSeconds());
    assertThat(task.runs()).isOne();

    family.put("order", at(60));
    node.time.advance(Duration.ofSeconds(5));
    assertThat(task.runs()).isEqualTo(2);
  }

  @OfBothKinds
  void aMemberThatHasFailedForGoodStaysAsAGapUntilItIsRepairedOrDismissed(String kind) {
    Node node = start(0, kind, "retries=1");
    JobFamily family = family(node);
    task.failsUpTo(4);
    family.put("repaired", at(60));
    family.put("dismissed", at(100));

    node.to(1_000);
    assertThat(task.attempts()).containsExactly("60#1", "60#2", "100#1", "100#2");
    assertThat(family.keys()).containsExactly("dismissed", "repaired");
    assertThat(node.jobs.gaps("remind:repaired"))
        .containsExactly(new Gap(Node.at(60), Node.at(60), 1, Gap.Reason.FAILED));

    node.jobs.run("remind:repaired", Node.at(60));
    node.jobs.dismissGaps("remind:dismissed");
    node.to(1_010);
    assertThat(task.runs()).isEqualTo(5);
    assertThat(family.keys()).isEmpty();
  }

  @OfBothKinds
  void aMemberThatHasFailedLeavesOnceItHasSucceededAtAnotherTime(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    task.failsUpTo(1);
    family.put("order", at(60));
    node.to(100);

    family.put("order", at(200));
    node.to(300);

    assertThat(task.attempts()).containsExactly("60#1", "200#1");
    assertThat(family.keys()).isEmpty();
  }

  @OfBothKinds
  void aMemberCanPutItselfAgainFromItsOwnRun(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    task.action =
        run -> {
          if (run < 3) {
            family.put("order", at(60 + 60L * run));
          }
        };
    family.put("order", at(60));

    node.to(1_000);

    assertThat(task.attempts()).containsExactly("60#1", "120#1", "180#1");
    assertThat(family.keys()).isEmpty();
  }

  @OfBothKinds
  void aPauseHoldsAMemberAndAnotherTimeReplacesTheOneThatWasHeld(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    family.put("held", at(60));
    family.put("moved", at(60));
    node.jobs.pause("remind");

    node.to(100);
    family.put("moved", at(300));
    node.jobs.resume("remind");
    assertThat(node.to(200).jobs.gaps("remind:moved")).isEmpty();
    node.to(400);

    assertThat(keys).containsExactly("held", "moved");
    assertThat(task.attempts()).containsExactly("60#1", "300#1");
  }

  @OfBothKinds
  void anotherTimeReplacesARetryThatWaits(String kind) {
    Node node = start(0, kind, "retries=1", "retry-delay=1m");
    JobFamily family = family(node);
    task.failsUpTo(1);
    family.put("order", at(60));
    node.to(70);

    family.put("order", at(500));
    node.to(1_000);

    assertThat(task.attempts()).containsExactly("60#1", "500#1");
  }

  @Test
  void anotherTimeReplacesARunThatHasBeenTakenButHasNoThreadYet() {
    Node node = nodes.start(null, "punctual.jobs.remind.durable=true", "punctual.pool.max-size=2");
    CountDownLatch gate = new CountDownLatch(1);
    JobFamily family = family(node);
    // Both runs are opened before either is taken, and then the one that starts has the family's
    // only thread.
    PunctualTaskScheduler scheduler = node.context.getBean(PunctualTaskScheduler.class);
    Instant soon = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    task.action = run -> Apps.waitFor(gate);
    scheduler.stop();
    family.put("a", JobSchedule.at(soon));
    family.put("b", JobSchedule.at(soon));
    node.database.onNextChange(
        () ->
            Apps.eventually(
                () ->
                    Stream.of("a", "b")
                        .allMatch(
                            key ->
                                node.jobs.get("remind:" + key).state()
                                    == JobStatus.State.RUNNING)));
    scheduler.start();
    Apps.eventually(
        () ->
            task.runs() == 1
                && Stream.of("a", "b")
                    .allMatch(key -> node.jobs.get("remind:" + key).durable().runningOn() != null));
    String waiting = keys.contains("a") ? "b" : "a";

    family.put(waiting, JobSchedule.at(soon.plus(Duration.ofDays(1))));
    gate.countDown();

    Apps.eventually(
        () ->
            family.keys().size() == 1
                && node.jobs.get("remind:" + waiting).state() == JobStatus.State.SCHEDULED);
    assertThat(keys).doesNotContain(waiting);
    assertThat(node.jobs.get("remind:" + waiting))
        .returns(List.of(), JobStatus::gaps)
        .returns(soon.plus(Duration.ofDays(1)), JobStatus::nextRun);
  }

  @OfBothKinds
  void aMemberThatIsPutBackToATimeAtWhichItHasSucceededLeavesWithNoRun(String kind) {
    Node node = start(0, kind);
    JobFamily family = family(node);
    task.action = run -> family.put("order", at(500));
    family.put("order", at(60));
    node.to(100);

    family.put("order", at(60));
    node.to(1_000);

    assertThat(task.runs()).isOne();
    assertThat(family.keys()).isEmpty();
  }

  @OfBothKinds
  void aMemberIsMovedByAPutAndNotByAReschedule(String kind) {
    Node node = start(0, kind);
    family(node).put("order", at(60));

    assertThatIllegalStateException()
        .isThrownBy(() -> node.jobs.reschedule("remind:order", at(90)))
        .withMessageContaining("Put it again");
  }

  @Test
  void aOncePerClusterMemberWaitsForItsEarlierRunOnAnotherNode() {
    Node first = start(0, "once-per-cluster=true");
    Node second = start(0, "once-per-cluster=true");
    first.jobs.family("remind", key -> second.to(100)).put("order", at(60));
    family(second).put("order", at(70));

    first.to(60);
    second.to(110);

    assertThat(task.attempts()).containsExactly("70#1");
  }

  @Test
  void timesWhoseShortHashesAreEqualDoNotShareAClaim() {
    Map<String, Long> secondByHash = new HashMap<>();
    long later = 0;
    Long earlier = null;
    while (earlier == null) {
      earlier = secondByHash.put(StoredIds.hash("at " + Node.at(++later), 6), later);
    }
    Node node = start(0, "once-per-cluster=true");
    JobFamily family = family(node);

    family.put("order", at(earlier));
    node.to(earlier + 1);
    family.put("order", at(later));
    node.to(later + 1);

    assertThat(task.runs()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"0, 1, 0", "1m, 0, 1"})
  void aStoredMemberIsMadeUpAfterDowntimeUnlessItIsTooLate(String startWithin, int runs, int gaps) {
    Node first = start(0, "durable=true");
    family(first).put("order", at(60));
    first.close();

    Node second = start(3_600, "durable=true", "start-within=" + startWithin);
    JobFamily family = family(second);
    second.to(3_610);

    assertThat(task.runs()).isEqualTo(runs);
    assertThat(family.keys()).hasSize(gaps);
  }

  @Test
  void aDurableJobThatHasRunIsNotRepeatedByALaterNodeAndDoesNotKeepThatFromAnotherTime() {
    VirtualTime time = Apps.midnight();
    Node first = nodes.start(time, "punctual.jobs.remind.durable=true");
    first.jobs.schedule("remind", at(60), task::record);
    first.to(100);

    Node second = nodes.start(time, "punctual.jobs.remind.durable=true");
    Future<?> same = second.jobs.schedule("remind", at(60), task::record);
    second.to(110);
    assertThat(same).isDone();

    second.jobs.schedule("remind", at(7_300), task::record);
    second.to(20_000);
    assertThat(task.attempts()).containsExactly("60#1", "7300#1");
  }

  @Test
  void aOncePerClusterJobIsNotRepeatedByANodeThatComesHoursLater() {
    Node first = start(0, "once-per-cluster=true");
    first.jobs.schedule("remind", at(60), task::record);
    first.to(36_000);

    Node late = start(36_000, "once-per-cluster=true");
    late.jobs.schedule("remind", at(60), task::record);
    late.to(36_010);
    assertThat(task.runs()).isOne();

    late.jobs.schedule("remind", at(36_020), task::record);
    late.to(36_030);
    assertThat(task.runs()).isEqualTo(2);
  }

  @Test
  void aMemberThatIsExactlyOnceLeavesOneRowAfterAFailedAttempt() {
    VirtualTime time = Apps.midnight();
    JdbcTemplate sql = new JdbcTemplate(nodes.database);
    sql.execute("create table reminded (order_id varchar(10))");
    task.failsUpTo(1);
    Apps.on(time, "punctual.jobs.remind.exactly-once=true", "punctual.jobs.remind.retries=1")
        .withBean(DataSource.class, () -> nodes.database)
        .withBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(nodes.database))
        .run(
            context -> {
              JobFamily family =
                  context
                      .getBean(Jobs.class)
                      .family(
                          "remind",
                          key -> {
                            sql.update("insert into reminded values (?)", key);
                            task.record();
                          });
              family.put("order", at(60));
              time.advance(Duration.ofMinutes(5));

              assertThat(task.attempts()).containsExactly("60#1", "60#2");
              assertThat(sql.queryForList("select * from reminded", String.class))
                  .containsExactly("order");
              assertThat(family.keys()).isEmpty();
            });
  }

  @Test
  void aTimeThatCannotBeStoredIsRefusedByItsValue() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> JobSchedule.at(Instant.MAX))
        .withMessageContaining(Instant.MAX.toString());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> JobSchedule.at(Instant.ofEpochSecond(-1)))
        .withMessageContaining("1970");
  }
}
