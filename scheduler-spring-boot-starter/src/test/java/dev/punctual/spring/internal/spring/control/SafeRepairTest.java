package dev.punctual.spring.internal.spring.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.Gaps;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.mockito.AdditionalAnswers;
import org.mockito.Mockito;
import org.springframework.util.Assert;

/** A repair repeats no success, and no gap is forgotten. The job is hourly. */
class SafeRepairTest {
  @RegisterExtension final Nodes nodes = new Nodes("cron=0 0 * * * *");
  @RegisterExtension final Logs logs = new Logs();

  private static Instant hour(long hour) {
    return Node.at(hour * 3_600);
  }

  private static Node past(Node node, long hour) {
    return node.to(hour * 3_600 + 600);
  }

  private static Node aMomentLater(Node node) {
    node.time.advance(Duration.ofSeconds(30));
    return node;
  }

  private static List<Long> hoursOf(Node node) {
    return node.job.identities.stream()
        .map(run -> Duration.between(hour(0), run.slot()).toHours())
        .toList();
  }

  private static long slotsInGaps(Node node) {
    return node.jobs.gaps(Node.JOB).stream().mapToLong(Gap::slots).sum();
  }

  @OfBothKinds
  void aSlotThatHasSucceededIsRepeatedOnlyByRunAgain(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(1);
    past(node, 2).jobs.run(Node.JOB, hour(1));
    aMomentLater(node).jobs.run(Node.JOB, hour(1));
    aMomentLater(node).jobs.backfill(Node.JOB, hour(1), hour(2));
    assertThat(hoursOf(aMomentLater(node))).containsExactly(1L, 2L, 1L);
    assertThat(logs.warnings()).filteredOn(line -> line.contains("Jobs.runAgain")).hasSize(2);

    node.jobs.runAgain(Node.JOB, hour(2));
    assertThat(hoursOf(aMomentLater(node))).containsExactly(1L, 2L, 1L, 2L);
  }

  @OfBothKinds
  void aSlotFromBeforeTheJobExistedRunsUntilItHasSucceeded(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(1);
    for (int press = 0; press < 3; press++) {
      node.jobs.run(Node.JOB, hour(-2));
      aMomentLater(node);
    }
    node.jobs.backfill(Node.JOB, hour(-4), hour(0));
    aMomentLater(node).jobs.backfill(Node.JOB, hour(-5), hour(0));

    assertThat(hoursOf(aMomentLater(node))).containsExactly(-2L, -2L, -4L, -3L, -1L, 0L, -5L);
  }

  @Test
  void aNodeWhoseCopyStillShowsTheGapRepeatsNothing() {
    Node first = nodes.startAt(5, "durable=true");
    first.job.failsUpTo(1);
    past(first, 1).jobs.run(Node.JOB, hour(-1));
    aMomentLater(first);
    Node stale = nodes.startAt(4_300, "durable=true");
    first.jobs.run(Node.JOB, hour(1));
    aMomentLater(first);
    assertThat(stale.jobs.gaps(Node.JOB)).hasSize(1);

    stale.jobs.run(Node.JOB, hour(1));
    stale.jobs.run(Node.JOB, hour(-1));

    assertThat(hoursOf(first)).containsExactly(1L, -1L, 1L);
    assertThat(hoursOf(aMomentLater(stale))).isEmpty();
  }

  @OfBothKinds
  void aDismissalSparesTheSlotsThatWereLostSinceItsGapsWereSeen(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(99);
    List<Gap> seen = past(node, 2).jobs.gaps(Node.JOB);
    past(node, 3).jobs.run(Node.JOB, hour(-5));

    aMomentLater(node).jobs.dismissGaps(Node.JOB, seen);

    assertThat(node.jobs.gaps(Node.JOB))
        .containsExactly(
            new Gap(hour(3), hour(3), 1, Gap.Reason.FAILED),
            new Gap(hour(-5), hour(-5), 1, Gap.Reason.FAILED));
  }

  @OfBothKinds
  void aSlotThatWasDismissedCanStillBeRunOnce(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(2);
    past(node, 3).jobs.dismissGaps(Node.JOB);
    node.jobs.run(Node.JOB, hour(2));
    aMomentLater(node).jobs.backfill(Node.JOB, hour(1), hour(3));

    assertThat(hoursOf(aMomentLater(node))).containsExactly(1L, 2L, 3L, 2L, 1L);
  }

  @OfBothKinds
  void eachOfOneHundredAndFiftyGapsIsKeptAndCanBeRun(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.action = run -> Assert.state(run > 300 || run % 2 == 0, "It fails");
    assertThat(past(node, 300).jobs.gaps(Node.JOB)).hasSize(150);

    node.jobs.backfill(Node.JOB, hour(1), hour(300));

    assertThat(aMomentLater(node).jobs.gaps(Node.JOB)).isEmpty();
    assertThat(hoursOf(node).subList(300, node.job.runs()))
        .hasSize(150)
        .allMatch(hour -> hour % 2 == 1);
  }

  @Test
  void pastTheLimitOfTheListTheOldestGapsAreOneWhoseCountIsTrue() {
    Node node = nodes.startAt(5);
    node.context.getBean(PunctualTaskScheduler.class).setErrorHandler(failure -> {});
    node.job.action = run -> Assert.state(run % 2 == 0, "It fails");
    past(node, 2L * Gaps.MOST + 100);

    assertThat(node.jobs.gaps(Node.JOB))
        .hasSize(Gaps.MOST + 1)
        .last()
        .isEqualTo(new Gap(hour(1), hour(99), 50, Gap.Reason.FAILED));
    assertThat(slotsInGaps(node)).isEqualTo(Gaps.MOST + 50);
    int before = node.job.runs();
    node.jobs.backfill(Node.JOB, hour(1), hour(99));
    assertThatThrownBy(() -> node.jobs.run(Node.JOB, hour(3))).hasMessageContaining("Use runAgain");
    node.jobs.runAgain(Node.JOB, hour(3));
    assertThat(hoursOf(aMomentLater(node)).subList(before, node.job.runs())).containsExactly(3L);
  }

  @OfBothKinds
  void aPastSlotGetsItsTurnInAJobThatIsAlwaysBehind(String kind) {
    Node node = nodes.startAt(5, kind, "missed-runs=catch-up", "retries=1");
    node.job.action =
        run -> {
          if (run == 1) {
            node.jobs.backfill(Node.JOB, hour(-1), hour(0));
          }
          node.time.advance(Duration.ofMinutes(run < 8 ? 61 : 0));
          Assert.state(run != 2, "It fails once");
        };

    assertThat(hoursOf(past(node, 9))).startsWith(1L, -1L, 2L, -1L, 3L, 0L, 4L);
  }

  @Test
  void aStopThatIsStoredBeforeItsRunIsTakenDoesNotMakeTheSlotRunTwice() {
    Node node = nodes.startAt(5, "durable=true");
    Job job = node.context.getBean(JobCatalog.class).find(Node.JOB);
    JobStore store = job.store();
    // This store takes a stop that changes nothing, as one does that comes just before the take.
    JobStore early = Mockito.mock(JobStore.class, AdditionalAnswers.delegatesTo(store));
    Mockito.doReturn(true).when(early).command(Event.STOP);
    node.job.action =
        run -> {
          if (run == 1) {
            job.follow(early);
            node.jobs.stop(Node.JOB);
            job.follow(store);
          }
        };

    assertThat(hoursOf(past(node, 1))).containsExactly(1L);
  }

  @Test
  void aJobThatIsOnlyOncePerClusterLeavesOutWhatAnotherNodeMayHaveRun() {
    past(nodes.startAt(5, "once-per-cluster=true"), 1).close();
    Node later = nodes.startAt(4_300, "once-per-cluster=true");

    later.jobs.run(Node.JOB, hour(1));

    assertThat(hoursOf(aMomentLater(later))).isEmpty();
  }

  @OfBothKinds
  void theGapOfAFixedDelayIsNeitherRunNorDismissedByGuesses(String kind) {
    Node node = nodes.startAt(5, kind, "cron=", "fixed-delay=1m");
    node.job.action =
        run -> {
          node.time.advance(Duration.ofMinutes(run < 3 ? 10 : 0));
          throw new IllegalStateException("It fails");
        };
    List<Gap> seen = node.to(1_350).jobs.gaps(Node.JOB);
    long lost = slotsInGaps(node.to(2_000));

    node.jobs.dismissGaps(Node.JOB, seen);

    assertThat(slotsInGaps(node)).isGreaterThanOrEqualTo(lost - seen.get(0).slots());
    assertThatThrownBy(() -> node.jobs.run(Node.JOB, node.job.identities.get(1).slot()))
        .hasMessageContaining("Backfill that range");
  }
}
