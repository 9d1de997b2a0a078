package dev.punctual.spring.internal.spring.control;

import static java.util.concurrent.TimeUnit.DAYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.StoreUnavailableException;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.util.Assert;

class DeclaredFamilyTest {
  private static final JobSchedule MINUTELY = JobSchedule.cron("0 * * * * *");

  @RegisterExtension final Nodes nodes = new Nodes("enabled=false");

  private final List<String> runs = new CopyOnWriteArrayList<>();

  private JobFamily familyOn(Node node) {
    return node.jobs.family(
        "sync",
        key -> {
          runs.add(
              key
                  + "@"
                  + Duration.between(Node.at(0), JobRun.current().orElseThrow().slot())
                      .toSeconds());
          Assert.state(!key.equals("bad"), "It fails");
        });
  }

  private Node start(long second, String kind) {
    return nodes.startAt(second, "punctual.jobs.sync." + kind);
  }

  @OfBothKinds
  void membersArePutChangedAndRemoved(String kind) {
    Node node = start(5, kind);
    JobFamily family = familyOn(node);
    family.put("b", MINUTELY);
    family.put("a", JobSchedule.fixedRate(Duration.ofSeconds(50)));
    node.to(20);
    family.put("a", JobSchedule.fixedRate(Duration.ofSeconds(50)));
    assertThat(family.keys()).containsExactly("a", "b");
    node.to(61);
    family.remove("a");
    family.remove("absent");
    family.put("b", JobSchedule.cron("30 * * * * *"));
    node.to(149);
    assertThat(runs).containsExactly("a@5", "a@55", "b@60", "b@90");
    assertThat(family.keys()).containsExactly("b");
    assertThat(node.jobs.list()).map(JobStatus::name).containsExactly(Node.JOB, "sync:b");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> family.put("a b", MINUTELY))
        .withMessageContaining("cannot name");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> familyOn(node))
        .withMessageContaining("already");
  }

  @OfBothKinds
  void aMemberThatIsRemovedAndPutAgainStartsAfresh(String kind) {
    Node node = start(5, kind);
    JobFamily family = familyOn(node);
    family.put("bad", MINUTELY);
    node.to(65).jobs.pause("sync:bad");
    family.remove("bad");
    node.to(200);
    family.put("bad", MINUTELY);
    assertThat(node.to(210).jobs.get("sync:bad"))
        .returns(false, JobStatus::paused)
        .returns(List.of(), JobStatus::gaps)
        .returns(null, JobStatus::lastFailure)
        .returns(0L, JobStatus::failuresInARow);
    assertThat(node.jobs.history("sync:bad")).isEmpty();
    node.to(245);
    assertThat(runs).containsExactly("bad@60", "bad@240");
  }

  @OfBothKinds
  void aFamilysPauseHoldsNewMembersTooAndKeepsTheirOwnPauses(String kind) {
    Node node = start(5, kind);
    JobFamily family = familyOn(node);
    family.put("a", MINUTELY);
    family.put("own", MINUTELY);
    node.jobs.pause("sync:own");
    node.jobs.pause("sync");
    family.put("new", MINUTELY);
    node.jobs.resume("sync:a");
    assertThat(node.to(130).jobs.get("sync:a"))
        .returns(true, JobStatus::paused)
        .returns(true, JobStatus::pausedWithFamily);
    node.jobs.resume("sync");
    node.to(185);
    assertThat(runs).containsExactlyInAnyOrder("a@180", "new@180");
    assertThat(node.jobs.gaps("sync:new"))
        .containsExactly(new Gap(Node.at(60), Node.at(120), 2, Gap.Reason.PAUSED));
    assertThat(node.jobs.get("sync:own"))
        .returns(true, JobStatus::paused)
        .returns(false, JobStatus::pausedWithFamily);
  }

  @OfBothKinds
  void aMemberThatIsPutJustAfterAResumeRunsAtOnce(String kind) {
    Node node = start(5, kind);
    JobFamily family = familyOn(node);
    node.jobs.pause("sync");
    node.to(10).jobs.resume("sync");

    family.put("a", JobSchedule.fixedRate(Duration.ofHours(1)));

    node.to(11);
    assertThat(runs).containsExactly("a@10");
  }

  @OfBothKinds
  void theRunOfAMemberThatWasRemovedCanStillBeStopped(String kind) {
    Node node = start(5, kind);
    List<JobFamily> family = new ArrayList<>();
    family.add(
        node.jobs.family(
            "sync",
            key -> {
              family.get(0).remove(key);
              node.jobs.stop("sync:" + key);
              runs.add("interrupted: " + Thread.interrupted());
            }));
    family.get(0).put("a", MINUTELY);
    node.to(200);
    assertThat(runs).containsExactly("interrupted: true");
  }

  @Test
  void aMemberThatIsPutAgainDoesNotMeetItsOwnClaimInALockTable() {
    nodes.startAt(0, "punctual.defaults.once-per-cluster=true").close();
    Node node = start(5, "durable=true");
    JobFamily family = familyOn(node);
    for (int second = 10; second <= 20; second += 10) {
      family.put("a", JobSchedule.fixedRate(Duration.ofHours(1)));
      node.to(second);
      family.remove("a");
    }
    assertThat(runs).containsExactly("a@5", "a@10");
  }

  @Test
  void aNodeThatHasTheFamilyDisabledStillPutsAndRemoves() {
    Node node =
        nodes.startAt(5, "punctual.jobs.sync.durable=true", "punctual.jobs.sync.enabled=false");
    JobFamily family = familyOn(node);
    for (int second = 8; second <= 20; second += 3) {
      family.put("a", MINUTELY);
      node.to(second);
      family.put("a", MINUTELY);
      family.remove("a");
    }
    assertThat(node.to(200).jobs.list()).map(JobStatus::name).containsExactly(Node.JOB);
  }

  @Test
  void membersAndTheFamilysPauseOutlastARestartAndAnyTimeWithNoNode() {
    Node first = start(5, "durable=true");
    JobFamily family = familyOn(first);
    family.put("a", MINUTELY);
    family.put("gone", MINUTELY);
    family.remove("gone");
    first.jobs.pause("sync");
    first.close();
    long later = DAYS.toSeconds(40);
    Node other = nodes.startAt(later, "punctual.defaults.durable=true");
    other.jobs.schedule("unrelated", "key", MINUTELY, Apps.NOTHING);
    assertThat(other.to(later + 120).jobs.orphans()).containsExactly("sync");
    other.close();
    Node second = start(later + 125, "durable=true");
    assertThat(familyOn(second).keys()).containsExactly("a");
    second.to(later + 190).jobs.resume("sync");
    second.to(later + 245);
    assertThat(runs).containsExactly("a@" + (later + 240));
  }

  @Test
  void aPutWhoseAnswerIsLostStillReachesThisNode() {
    Node node = start(5, "durable=true");
    JobFamily family = familyOn(node);
    node.database.onNextChange(() -> node.database.loseNextAnswer("commit"));
    assertThatExceptionOfType(StoreUnavailableException.class)
        .isThrownBy(() -> family.put("a", MINUTELY));
    node.to(65);
    assertThat(family.keys()).containsExactly("a");
    assertThat(runs).containsExactly("a@60");
  }

  @Test
  void aRemovedMemberComesBackAlthoughTheAnswerToItsPutIsLost() {
    Node node = start(5, "durable=true");
    JobFamily family = familyOn(node);
    family.put("a", MINUTELY);
    family.remove("a");
    node.to(20).database.onNextChange(() -> node.database.loseNextAnswer("commit"));
    assertThatExceptionOfType(StoreUnavailableException.class)
        .isThrownBy(() -> family.put("a", MINUTELY));
    node.to(65);
    assertThat(family.keys()).containsExactly("a");
    assertThat(runs).containsExactly("a@60");
  }

  @Test
  void aKeyIsNotListedBeforeItIsStored() {
    Node node = start(5, "durable=true");
    JobFamily family = familyOn(node);
    List<Set<String>> listed = new ArrayList<>();
    node.database.onNextChange(() -> listed.add(family.keys()));
    family.put("a", MINUTELY);
    assertThat(listed).containsExactly(Set.of());
  }

  @Test
  void whatOneNodeChangesHoldsOnAllWithNoPollingByTheUser() {
    String durable = "punctual.jobs.sync.durable=true";
    Node worker = nodes.start(null, durable);
    Node web = nodes.start(null, durable, "punctual.worker=false");
    JobFamily ofWorker = familyOn(worker);
    JobFamily ofWeb = web.jobs.family("sync", key -> runs.add("on the web node"));
    ofWeb.put("a", JobSchedule.fixedRate(Duration.ofHours(1)));
    ofWorker.put("b", JobSchedule.cron("0 0 0 1 7 *"));
    ofWeb.remove("b");
    Apps.eventually(
        () -> ofWorker.keys().equals(Set.of("a")) && web.jobs.get("sync:a").lastSuccess() != null);
    web.jobs.pause("sync");
    ofWorker.put("c", JobSchedule.cron("0 0 0 1 7 *"));
    Apps.eventually(
        () ->
            worker.jobs.get("sync:a").pausedWithFamily()
                && worker.jobs.get("sync:c").pausedWithFamily());
    ofWorker.remove("a");
    Apps.eventually(() -> ofWeb.keys().equals(Set.of("c")));
    assertThat(runs).singleElement().asString().startsWith("a@");
  }

  @OfBothKinds
  void aKeyMayBeginWithADashOrAnUnderscore(String kind) {
    Node node = nodes.startAt(5, "punctual.jobs.chats." + kind);
    JobFamily chats = node.jobs.family("chats", key -> {});

    Stream.of("-1001", "_a9", "--", "unnamed")
        .forEach(key -> chats.put(key, JobSchedule.cron("@hourly")));

    assertThat(chats.keys()).containsExactly("--", "-1001", "_a9", "unnamed");
    assertThat(node.jobs.get("chats:-1001").family()).isEqualTo("chats");
  }

  @OfBothKinds
  void aMemberWhoseCronChangesWhileItsRunIsQueuedStillMakesThatRun(String kind) {
    Node node = nodes.startAt(5, "punctual.jobs.queued." + kind);
    Probe task = new Probe();
    JobFamily family = node.jobs.family("queued", key -> task.record());
    family.put("acme", JobSchedule.cron("*/10 * * * * *"));
    PunctualTaskScheduler scheduler = node.context.getBean(PunctualTaskScheduler.class);
    scheduler.stop();
    node.to(12);

    family.put("acme", JobSchedule.cron("0 * * * * *"));
    scheduler.start();
    node.to(65);

    assertThat(task.attempts()).containsExactly("10#1", "60#1");
    assertThat(node.jobs.gaps("queued:acme")).isEmpty();
  }

  @Test
  void aOncePerClusterMemberWhoseCronChangesDoesNotRepeatASlotThatAnotherNodeHasRun() {
    Probe task = new Probe();
    Node busy = nodes.startAt(5, "punctual.jobs.queued.once-per-cluster=true");
    Node other = nodes.startAt(5, "punctual.jobs.queued.once-per-cluster=true");
    JobFamily family = busy.jobs.family("queued", key -> task.record());
    family.put("acme", JobSchedule.cron("*/10 * * * * *"));
    other
        .jobs
        .family("queued", key -> task.record())
        .put("acme", JobSchedule.cron("*/10 * * * * *"));
    PunctualTaskScheduler scheduler = busy.context.getBean(PunctualTaskScheduler.class);
    scheduler.stop();
    other.to(12);
    busy.to(12);

    family.put("acme", JobSchedule.cron("0 * * * * *"));
    scheduler.start();
    busy.to(15);

    assertThat(task.attempts()).containsExactly("10#1");
  }
}
