package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import java.util.List;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class StoredNamesTest {
  private static final JobSchedule MINUTELY = JobSchedule.cron("0 * * * * *");
  private static final String RENAMED = "punctual.jobs.invoice.renamed-from=OLD_BILL";

  @RegisterExtension
  final Nodes nodes =
      new Nodes(
          "enabled=false",
          "punctual.defaults.durable=true",
          "punctual.defaults.missed-runs=catch-up");

  @RegisterExtension final Logs logs = new Logs();

  private final Probe body = new Probe();

  private Node with(String job, Node node) {
    node.jobs.schedule(job, MINUTELY, body::record);
    return node;
  }

  @Test
  void aRenamedJobKeepsItsStateAlsoOnceTheSettingIsGone() {
    Node old = with("old-bill", nodes.startAt(5)).to(65);
    old.jobs.pause("old-bill");
    old.close();
    Node renamed = with("invoice", nodes.startAt(70, RENAMED)).to(125);
    assertThat(renamed.jobs.get("invoice").paused()).isTrue();
    assertThat(renamed.jobs.history("invoice")).hasSize(1);
    assertThat(renamed.jobs.orphans()).isEmpty();
    renamed.jobs.resume("invoice");
    renamed.close();
    Node tidied = with("invoice", nodes.startAt(245)).to(250);
    assertThat(body.attempts()).containsExactly("60#1", "180#1", "240#1");
    assertThat(tidied.jobs.gaps("invoice"))
        .containsExactly(new Gap(Node.at(120), Node.at(120), 1, Gap.Reason.PAUSED));
    assertThatExceptionOfType(SetUpException.class)
        .isThrownBy(() -> with("old-bill", tidied))
        .withMessageContaining("would share");
  }

  @Test
  void inARollingUpdateEachSlotRunsUnderOneOfTheNames() {
    VirtualTime time = Apps.midnight();
    Node old = with("old-bill", nodes.start(time)).to(65);
    Node renamed = with("invoice", nodes.start(time, RENAMED)).to(245);
    old.close();
    renamed.to(305);
    assertThat(body.attempts()).containsExactly("60#1", "120#1", "180#1", "240#1", "300#1");
  }

  @Test
  void aSettingThatComesLateRepeatsNoSlotThatRanUnderTheNewName() {
    with("old-bill", nodes.startAt(5)).to(65).close();
    with("invoice", nodes.startAt(125)).to(245).close();
    assertThat(logs.warnings())
        .anyMatch(line -> line.contains("old-bill") && line.contains("renamed-from"));
    Node renamed = with("invoice", nodes.startAt(305, RENAMED)).to(310);
    assertThat(body.attempts()).containsExactly("60#1", "180#1", "240#1", "300#1");
    assertThat(renamed.jobs.gaps("invoice"))
        .containsExactly(new Gap(Node.at(120), Node.at(120), 1, Gap.Reason.MISSED));
  }

  @Test
  void aCanaryThatBringsTheSettingLateSilencesNoNodeAndKeepsTheirPause() {
    with("old-bill", nodes.startAt(5)).to(65).close();
    Node production = with("invoice", nodes.startAt(125)).to(185);
    production.jobs.pause("invoice");
    with("invoice", nodes.startAt(190, RENAMED)).close();
    assertThat(production.to(250).jobs.get("invoice").paused()).isTrue();
    production.jobs.resume("invoice");
    production.to(305);
    assertThat(body.attempts()).containsExactly("60#1", "180#1", "300#1");
  }

  @Test
  void theRowOfTheNewNameStaysTheJobsWhileItHasARun() {
    with("old-bill", nodes.startAt(5)).to(65).close();
    Node production = with("invoice", nodes.startAt(125));
    body.action =
        run -> {
          if (run == 2) {
            with("invoice", nodes.startAt(181, RENAMED)).close();
            throw new IllegalStateException("It fails");
          }
        };
    production.to(185).close();
    assertThat(with("invoice", nodes.startAt(190, RENAMED)).jobs.gaps("invoice"))
        .map(Gap::first)
        .containsExactly(Node.at(180), Node.at(120));
  }

  @Test
  void whatNoJobHasIsListedAndCanBeForgotten() {
    with("old-bill", nodes.startAt(5)).to(65).close();
    Node before = with("invoice", nodes.startAt(70, RENAMED));
    before.jobs.family("sync", key -> {}).put("a", MINUTELY);
    before.close();
    Node node = with("kept", nodes.startAt(80));
    assertThat(node.jobs.orphans()).containsExactly("invoice", "sync");
    assertThatIllegalStateException()
        .isThrownBy(() -> node.jobs.forget("kept"))
        .withMessageContaining("has the job");
    assertThatExceptionOfType(NoSuchElementException.class)
        .isThrownBy(() -> node.jobs.forget("absent"));
    node.jobs.forget("invoice");
    node.jobs.forget("sync");
    assertThat(node.jobs.orphans()).isEmpty();
    assertThat(
            nodes.database.sql().queryForList("select name from punctual_job_state", String.class))
        .containsExactly("kept");
    assertThat(nodes.database.sql().queryForList("select * from punctual_job_run")).isEmpty();
  }

  @Test
  void whatAnotherLiveNodeHasIsNotForgotten() {
    Node other = with("old-bill", nodes.start(null));
    other.jobs.pause("old-bill");
    other.jobs.family("sync", key -> {}).put("a", MINUTELY);
    Node node = with("kept", nodes.start(null));
    for (String name : List.of("old-bill", "sync")) {
      assertThatIllegalStateException()
          .isThrownBy(() -> node.jobs.forget(name))
          .withMessageContaining("Another node still has");
    }
    assertThat(node.jobs.orphans()).containsExactly("old-bill", "sync");
    assertThat(logs.infos()).noneMatch(line -> line.contains("as no node has"));
  }

  @Test
  void aFormerNameThatIsNotStoredIsWarnedOf() {
    with("old-bills", nodes.startAt(5)).close();
    with("invoice", nodes.startAt(10, RENAMED));
    assertThat(logs.warnings())
        .anyMatch(
            line ->
                line.contains("renamed-from is OLD_BILL")
                    && line.contains("the nearest is old-bills"));
  }
}
