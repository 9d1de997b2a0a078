package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.punctual.desk.Desk;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.openqa.selenium.Keys;
import org.openqa.selenium.interactions.Actions;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

/** What whoever is on call does on the page of one node. */
class RepairPageCheck {
  private static final JobSchedule YEARLY = JobSchedule.cron("0 0 4 1 7 *");

  @RegisterExtension static final Browser browser = new Browser();

  private final List<Instant> slots = new CopyOnWriteArrayList<>();
  private ConfigurableApplicationContext app;
  private Jobs jobs;

  private String start(String... properties) {
    app = Desk.start(properties);
    jobs = app.getBean(Jobs.class);
    return "http://127.0.0.1:" + app.getEnvironment().getProperty("local.management.port");
  }

  private void open(String query, String... properties) {
    browser.open(start(properties) + "/actuator/punctual" + query);
  }

  private void record() {
    slots.add(JobRun.current().orElseThrow().slot());
  }

  @AfterEach
  void stop() {
    app.close();
  }

  @Test
  void aNightThatFailedStaysInSightUntilItsOwnSlotHasRunAndASecondRunIsAskedAbout() {
    open("?job=bill", "punctual.defaults.durable=true", "punctual.defaults.missed-runs=catch-up");
    jobs.schedule(
        "bill",
        YEARLY,
        () -> {
          record();
          Assert.state(slots.size() > 1, "The bank is down");
        });
    Instant night = Instant.parse("2020-06-30T19:00:00Z");
    jobs.run("bill", night);
    browser.awaitText("#gaps", "failed.*The slot of 1 Jul 2020, 04:00:00");
    browser.confirm("Run now: bill");
    browser.awaitText("#history", "success.*Request of");
    browser.awaitText("#verdict", "^Needs attention: 1 with gaps to repair$");
    browser.confirm("Run the slot of 1 Jul 2020, 04:00:00: bill");
    browser.awaitText("#strip", "^✓$");
    browser.awaitText("#verdict", "No job is late");

    browser.pick("input[name=from]", "2020-07-01");
    browser.button("List the slots: bill").click();
    assertThat(browser.answer(false))
        .contains("1 Jul 2020, 04:00:00", "has succeeded, so its work is done a second time");
    browser.awaitText("#guarantee", "^Guarantee: at least once. It is not exactly-once");
    browser.pick("input[name=fromTime]", "05:00");
    browser.button("List the slots: bill").click();
    browser.awaitText("#refusal", "no slot");
    assertThat(slots).hasSize(3).startsWith(night).endsWith(night);

    browser.pick("input[name=fromTime]", "04:00");
    browser.confirm("List the slots: bill");
    await().until(() -> slots.size() == 4);
  }

  @Test
  void aBackfillAndARequestShowAndCanBeWithdrawnWithoutStoppingTheRun() {
    Semaphore mayEnd = new Semaphore(1);
    open("?job=bill");
    jobs.schedule(
        "bill",
        YEARLY,
        () -> {
          record();
          mayEnd.acquireUninterruptibly();
        });
    browser.button("List the slots: bill");
    browser.pick("input[name=from]", "2020-07-01");
    browser.pick("input[name=to]", "2023-07-01");
    assertThat(browser.confirm("List the slots: bill"))
        .contains("Run 4 slots of bill?", "1 Jul 2020, 04:00:00", "1 Jul 2023, 04:00:00");
    browser.awaitText("#done", "is asked to run 4 slots");
    browser.awaitText("#detail .state", "Backfill: 1 of 4 slots ended, now at 1 Jul 2021");
    browser.confirm("Run now: bill");
    browser.awaitText("#detail .state", "An extra run waits");
    assertThat(browser.confirm("Withdraw: bill"))
        .contains("cancels the extra run and the past slots");
    await().until(() -> jobs.get("bill").requestedAt() == null);
    mayEnd.release(9);
    browser.awaitText("#strip", "^✓\\s✓$");
    assertThat(slots).hasSize(2);
  }

  @Test
  void aResumeOffersToRunWhatThePauseSkippedAndGapsCanBeDismissed() {
    open("");
    jobs.schedule("tick", JobSchedule.cron("* * * * * *"), this::record);
    browser.confirm("Pause: tick");
    browser.awaitText(Browser.row("tick"), "[2-9] slots with no success");
    browser.confirm("Resume: tick");
    browser.awaitText("#offer", "While paused, tick has skipped \\d+ slots");
    Gap skipped = jobs.gaps("tick").get(0);
    browser.find("#offer button").click();
    browser.answer(true);
    await().until(() -> slots.contains(skipped.first()) && slots.contains(skipped.last()));

    jobs.pause("tick");
    await().until(() -> !jobs.gaps("tick").isEmpty());
    jobs.resume("tick");
    browser.find(Browser.row("tick") + " a").click();
    browser.confirm("Dismiss the gaps: tick");
    await().until(() -> jobs.gaps("tick").isEmpty());
    browser.awaitText("#strip", "✕");
  }

  @Test
  void aDismissalSparesAGapThatCameWhileItsQuestionWasOpenAndAStraySettingIsATrouble() {
    open("?job=bill", "punctual.jobs.gone.durable=true");
    jobs.schedule("bill", YEARLY, () -> Assert.state(false, "The bank is down"));
    Instant later = Instant.parse("2021-06-30T19:00:00Z");
    jobs.run("bill", Instant.parse("2020-06-30T19:00:00Z"));
    browser.awaitText("#verdict", "punctual.jobs.gone.durable matches no job");
    browser.button("Dismiss the gaps: bill").click();
    jobs.run("bill", later);
    await().until(() -> jobs.gaps("bill").get(0).last().equals(later));

    browser.answer(true);

    await()
        .until(
            () -> jobs.gaps("bill").equals(List.of(new Gap(later, later, 1, Gap.Reason.FAILED))));
  }

  @Test
  void aStuckJobPromisesNoRunIsNamedByThoseThatWaitAndCanBeStopped() {
    open("", "punctual.defaults.exclusive-group=ledger", "punctual.jobs.slow.exclusive-group=");
    jobs.schedule(
        "export",
        JobSchedule.fixedRate(Duration.ofMillis(300)),
        () -> {
          record();
          LockSupport.parkNanos(slots.size() == 1 ? Duration.ofHours(1).toNanos() : 0);
        });
    await().until(() -> !slots.isEmpty());
    jobs.schedule("bill", JobSchedule.fixedDelay(Duration.ofHours(1)), () -> {});
    browser.awaitText(Browser.row("export"), "stuck.*None until this run ends");
    browser.awaitText(Browser.row("bill"), "Waiting for its turn.*behind job export");
    jobs.schedule(
        "slow",
        JobSchedule.fixedDelay(Duration.ofHours(1)),
        () -> LockSupport.parkNanos(Duration.ofHours(1).toNanos()));
    browser.awaitText(Browser.row("slow"), "running.*Counts from the end of this run");
    browser.confirm("Stop: export");
    browser.awaitText(Browser.row("bill"), "success");
  }

  @Test
  void theButtonUnderThePointerStaysThereWhateverHappensAboveIt() throws Exception {
    try (Proxy proxy = new Proxy(start())) {
      jobs.schedule("bill", YEARLY, () -> {});
      jobs.schedule("zebra", YEARLY, () -> {});
      browser.open(proxy.url() + "/actuator/punctual");
      new Actions(browser.driver).moveToElement(browser.button("Pause: zebra")).perform();
      String top =
          "Math.round(document.querySelector('tr[data-job=zebra] button').getBoundingClientRect().top)";
      Object before = browser.run(top);
      proxy.failsWith = 502;
      browser.awaitText("#outage", "not Punctual's");
      assertThat(browser.run(top)).isEqualTo(before);
      jobs.schedule(
          "ahead", JobSchedule.fixedRate(Duration.ofHours(1)), () -> Assert.state(false, "no"));
      proxy.failsWith = 0;
      browser.awaitText("#jobs tbody", "ahead.*failing");
      assertThat(browser.run(top)).isEqualTo(before);
      new Actions(browser.driver).click().perform();
      assertThat(browser.answer(true)).startsWith("Pause zebra");
      await().until(() -> jobs.get("zebra").paused());
      assertThat(jobs.list()).filteredOn(JobStatus::paused).hasSize(1);
    }
  }

  @Test
  void theScheduleFormTakesWhatThePagePrintsTellsOfAnEarlyEnterAndOutlastsAnOutage()
      throws Exception {
    try (Proxy proxy = new Proxy(start())) {
      jobs.schedule("bill", YEARLY, () -> {});
      browser.open(proxy.url() + "/actuator/punctual?job=bill");
      browser.button("Pause: bill");
      browser.type("input[name=text]", "cron 0 0 5 * * * Europe/London", Keys.ENTER);
      browser.awaitText("#advice", "Nothing has changed yet");
      assertThat(browser.find("input[name=zone]").getDomProperty("value"))
          .isEqualTo("Europe/London");

      browser.find("option[value=fixedRate]").click();
      browser.type("input[name=text]", "300");
      browser.awaitText("#advice", "but this is 300\\.$");
      proxy.failsWith = 502;
      browser.type("input[name=text]", "300s");
      browser.awaitText("#advice", "502");
      proxy.failsWith = 0;
      browser.awaitText("#preview", "It would run at");
      String first = browser.find("#preview").getText();
      await().until(() -> !browser.find("#preview").getText().equals(first));

      jobs.schedule("other", YEARLY, () -> {});
      browser.run(
          "import('./punctual/page/notices.js').then(notices => notices.refuse('other', 'It was refused'))");
      browser.find("input[name=text]").sendKeys(Keys.ENTER);
      browser.awaitText("#done", "has its new schedule");
      assertThat(
              browser.run(
                  "document.querySelector('#done').getBoundingClientRect().bottom <= document.querySelector('#refusal').getBoundingClientRect().top"))
          .isEqualTo(true);
    }
  }

  @Test
  void aPausedTenantIsFoundByItsStateAndTheViewOutlastsAReloadAndAVisitToAJob() {
    open("");
    JobFamily tenants = jobs.family("sync", key -> Assert.state(!key.equals("t0007"), "no"));
    IntStream.range(0, 2_000)
        .forEach(
            key -> tenants.put("t%04d".formatted(key), JobSchedule.fixedRate(Duration.ofHours(1))));
    jobs.pause("sync:t1777");
    browser.find("#search").sendKeys("t19");
    browser.awaitText(Browser.row("sync"), "Family of 2,000 jobs, of which 100 match.*1 failing");
    browser.find(Browser.row("sync") + " a").click();
    browser.awaitText("#range", "1 to 50 of 100");
    browser.find("#next").click();
    browser.awaitText("#range", "51 to 100");
    browser.run("scrollTo(0, 900)");
    browser.run("document.querySelector(\"tr[data-job='sync:t1965'] a\").click()");
    browser.awaitText("#job-title", "sync:t1965");
    for (Runnable move :
        List.<Runnable>of(browser.driver.navigate()::back, browser.driver.navigate()::refresh)) {
      move.run();
      browser.awaitText("#range", "51 to 100");
      await().until(() -> browser.run("Math.round(scrollY)").equals(900L));
      assertThat(browser.find("#search").getDomProperty("value")).isEqualTo("t19");
    }
    browser.type("#search", "t");
    browser.find("option[value=paused]").click();
    browser.awaitText("#jobs", "sync:t1777.*1 to 1 of 1");
    assertThat(browser.confirm("Pause all: sync")).contains("This pauses 2,000 jobs");
    browser.awaitText("#range", "of 2,000");
    browser.confirm("Resume all: sync");
    browser.awaitText("#range", "1 to 1 of 1");
  }

  @Test
  void aJobThatIsOncePerClusterSaysWhatThisNodeCannotKnowAndAnOrphanCanBeForgotten() {
    String[] properties = {
      "spring.datasource.url=jdbc:h2:mem:desk;DB_CLOSE_DELAY=-1",
      "punctual.defaults.durable=true",
      "punctual.jobs.clean.durable=false"
    };
    start(properties);
    jobs.schedule("gone", YEARLY, () -> {});
    jobs.pause("gone");
    app.close();
    open("", properties);
    jobs.schedule("clean", YEARLY, () -> {});
    jobs.schedule("kept", YEARLY, () -> {});
    browser.awaitText(Browser.row("clean"), "once per cluster.*This node only");
    assertThat(browser.confirm("Pause here: clean")).contains("The other nodes go on running it");
    browser.awaitText(Browser.row("clean"), "paused on this node");
    browser.awaitText("#verdict", "as far as this node can see");
    browser.confirm("Forget: gone");
    browser.awaitText("#orphans", "^$");
    assertThat(jobs.orphans()).isEmpty();
  }
}
