package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.punctual.desk.Desk;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.openqa.selenium.Keys;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

/** What the page shows of long work, of jobs that come after others, and of families. */
class WorkPageCheck {
  private static final JobSchedule NIGHTLY = JobSchedule.cron("0 0 4 * * *");
  private static final JobSchedule YEARLY = JobSchedule.cron("0 0 4 1 7 *");
  private static final String MARKUP = "<img src=x onerror=alert(1)><b>no</b>";

  @RegisterExtension static final Browser browser = new Browser();

  private ConfigurableApplicationContext app;
  private Jobs jobs;

  private String start(String... properties) {
    app = Desk.start(properties);
    jobs = app.getBean(Jobs.class);
    return "http://127.0.0.1:"
        + app.getEnvironment().getProperty("local.management.port")
        + "/actuator/punctual";
  }

  private static Instant night(int dayOfJune) {
    return Instant.parse("2020-06-%02dT04:00:00+09:00".formatted(dayOfJune));
  }

  @AfterEach
  void stop() {
    app.close();
    assertThat(browser.run("document.querySelectorAll('img, b').length")).isEqualTo(0L);
  }

  @Test
  void aRunShowsItsProgressAndCheckpointAndTheJobAfterItWaitsIsBlockedAndThenRuns()
      throws Exception {
    String url =
        start(
            "punctual.defaults.durable=true",
            "punctual.jobs.invoices.after=charge",
            "punctual.jobs.charge.exactly-once=true");
    AtomicBoolean hangs = new AtomicBoolean(true);
    jobs.schedule(
        "charge",
        YEARLY,
        () -> {
          JobRun.current().orElseThrow().progress(1_200, 5_000);
          LockSupport.parkNanos(hangs.get() ? Duration.ofHours(1).toNanos() : 0);
        });
    jobs.schedule(
        "invoices",
        YEARLY,
        () -> {
          JobRun run = JobRun.current().orElseThrow();
          boolean isFirst = run.lastCheckpoint().isEmpty();
          run.checkpoint(MARKUP);
          Assert.state(!isFirst, "The printer is down");
        });
    Instant slot = Instant.parse("2020-06-30T19:00:00Z");
    jobs.run("charge", slot);
    jobs.run("invoices", slot);

    browser.open(url, "Asia/Tokyo", "dark");
    browser.awaitText(Browser.row("charge"), "Guarantee: exactly once.*1,200 of 5,000 done");
    browser.awaitText(Browser.row("invoices"), "Waiting for job charge");
    browser.button("Run now: charge").click();
    browser.awaitText("#question[open]", "all of its work is done one more time");
    browser.assertFitsAtEachWidth("question");
    browser.answer(false);

    browser.confirm("Stop: charge");
    browser.awaitText("#notices", "charge (is asked to stop|has no run)");
    browser.awaitText(Browser.row("charge"), "stopped");
    browser.find(Browser.row("invoices") + " a").click();
    browser.awaitText("#gaps", "blocked.*runs by itself once that one is repaired\\.$");
    hangs.set(false);
    browser.find("#relatives a").click();
    browser.confirm("Run the slot of 1 Jul 2020, 04:00:00: charge");
    browser.find("#relatives a[href*=invoices]").click();

    browser.awaitText("#checkpoint", "1 Jul 2020, 04:00:00: " + Pattern.quote(MARKUP));
    browser.assertFitsAtEachWidth("checkpoint");
    assertThat(browser.consoleErrors()).isEmpty();
  }

  @Test
  void theOneOffsOfAFamilyAreCountedFoundByKeyAndRunAgainInOneAction() throws Exception {
    String url = start("punctual.defaults.durable=true", "punctual.jobs.remind.retries=0");
    Set<String> tried = ConcurrentHashMap.newKeySet();
    JobFamily reminders = jobs.family("remind", key -> Assert.state(!tried.add(key), MARKUP));
    Instant now = Desk.CLOCK.instant();
    for (int order = 0; order < 120; order++) {
      reminders.put(
          "order-" + order, JobSchedule.at(order < 3 ? now : now.plus(Duration.ofDays(3))));
    }

    browser.open(url);
    browser.awaitText(Browser.row("remind"), "117 waiting, 0 due, 0 running, 3 failed");
    browser.awaitText("#verdict", "^Needs attention: 3 [a-z ]+$");
    browser.find(Browser.row("remind") + " a").click();
    browser.awaitText("#family", "120 members: 117 waiting.*Guarantee: at least once");
    browser.find("#search").sendKeys("order-2");
    browser.awaitText("#range", "1 to 11 of 11");
    browser.assertFitsAtEachWidth("family");

    assertThat(browser.confirm("Run failed: remind")).contains("3 members will run again");
    browser.awaitText("#done", "remind is asked to run 3 failed members again");
    browser.awaitText("#family", "117 waiting, 0 due, 0 running, 0 failed");
    browser.find("#family summary").click();
    browser.awaitText("#family .changes", "asked for a repair");
    assertThat(browser.confirm("Pause: remind:order-20")).contains("Its one run is held");
  }

  @Test
  void aFailingMemberCountsOnceAndAPauseAcknowledgesIt() {
    String url = start("punctual.defaults.durable=true", "punctual.defaults.missed-runs=catch-up");
    jobs.family("sync", key -> Assert.state(false, "no"))
        .put("acme", JobSchedule.fixedRate(Duration.ofMillis(500)));

    browser.open(url + "?job=sync:acme");
    browser.awaitText("#detail .state", "(?=.*failing)(?=.*gaps to repair)");
    browser.awaitText("#verdict", "^Needs attention: 1 [a-z ]+$");
    browser.confirm("Pause: sync:acme");

    browser.awaitText("#verdict", "^1 failing job is paused, and so acknowledged");
  }

  @Test
  void theHistoryOfARangeIsPlottedWithItsGapsWhichTheKeyboardCanRun() throws Exception {
    String url =
        start(
            "punctual.defaults.durable=true",
            "punctual.defaults.keep-runs=30d",
            "punctual.defaults.missed-runs=catch-up");
    Set<Instant> failing = ConcurrentHashMap.newKeySet();
    failing.addAll(List.of(night(5), night(12), night(13)));
    jobs.schedule(
        "bill",
        NIGHTLY,
        () -> {
          Instant slot = JobRun.current().orElseThrow().slot();
          LockSupport.parkNanos(
              Duration.ofMillis(3 * Duration.between(night(1), slot).toDays()).toNanos());
          Assert.state(!failing.remove(slot), "The bank is down");
        });
    jobs.backfill("bill", night(1), night(30));

    browser.open(url + "?job=bill");
    browser.awaitText("#history", "The latest 30 runs of the cluster.*in the older half");
    browser.pick("input[name=first]", "2020-06-10");
    browser.pick("input[name=last]", "2020-06-19");
    browser.find("#dates button").click();
    browser.awaitText("#history", "10 runs of the cluster are kept for the slots from 10 Jun 2020");
    assertThat(browser.find("#durations svg").getAccessibleName())
        .isEqualTo("Durations of 10 runs, of which 2 did not succeed, with 1 gap");
    browser.assertFitsAtEachWidth("history");

    browser.find("#gaps button").sendKeys(Keys.ENTER);
    browser.awaitText("#question[open]", "Run 2 slots of bill");
    browser.press(Keys.ESCAPE);
    await()
        .until(
            () ->
                browser
                    .driver
                    .switchTo()
                    .activeElement()
                    .equals(browser.find("#gaps button[aria-disabled=false]")));
    browser.press(Keys.ENTER);
    browser.awaitText("#question[open]", "Run 2 slots of bill");
    browser.press(Keys.TAB);
    browser.press(Keys.ENTER);
    browser.awaitText("#gaps", "^failed\\s*The slot of 5 Jun");
    assertThat(browser.run("document.activeElement.closest('#slots') !== null")).isEqualTo(true);
  }

  @Test
  void aWebReplicaDoesNotCallAJobDisabledThatOtherNodesRunOncePerCluster() {
    String url = start("punctual.worker=false", "punctual.defaults.once-per-cluster=true");
    jobs.schedule("clean", NIGHTLY, () -> {});

    browser.open(url);

    browser.awaitText(
        Browser.row("clean"), "on other nodes.*This node is no worker.*Unknown on this node$");
  }
}
