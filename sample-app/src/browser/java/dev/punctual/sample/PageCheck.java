package dev.punctual.sample;

import static dev.punctual.sample.Browser.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.desk.Desk;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

/** The starter's page, in applications of several kinds. */
class PageCheck {
  private static final JobSchedule HOURLY = JobSchedule.fixedRate(Duration.ofHours(1));
  private static final JobSchedule YEARLY = JobSchedule.cron("0 0 4 29 2 *");
  private static final String PAGE = "/actuator/punctual";

  @RegisterExtension static final Browser browser = new Browser();

  private final AtomicInteger runs = new AtomicInteger();
  private ConfigurableApplicationContext app;
  private Jobs jobs;

  /** Starts an application with a job {@code bill}, and returns its address. */
  private String start(String... properties) {
    app = Desk.start(properties);
    jobs = app.getBean(Jobs.class);
    jobs.schedule("bill", YEARLY, runs::incrementAndGet);
    return "http://127.0.0.1:" + app.getEnvironment().getProperty("local.management.port");
  }

  @AfterEach
  void stop() {
    browser.driver.manage().deleteAllCookies();
    app.close();
  }

  @Test
  void jobsBehindAHungOneCountUpAndEverythingFitsAtEachWidth() throws Exception {
    browser.open(start("punctual.pool.max-size=1") + PAGE);
    browser.awaitText("#verdict", "No job is late, stuck or failing");
    jobs.schedule(
        "hangs",
        JobSchedule.fixedRate(Duration.ofMillis(500)),
        () -> new Semaphore(0).acquireUninterruptibly());
    jobs.schedule("waits-" + "x".repeat(90), HOURLY, () -> {});

    browser.awaitText(
        "#jobs tbody", "^hangs.*stuck.*For \\d.*waits-.*late.*[4-9](\\.\\d)? s overdue.*bill");
    browser.awaitText("#jobs tbody", "1[1-9] s overdue");
    browser.awaitText("#lateness strong", "^[12]\\d s$");
    browser.awaitText("#verdict", "1 stuck, 1 late");
    for (String view : List.of("#", "#job=hangs")) {
      browser.run("location.hash = '" + view + "&search='");
      browser.awaitText("main", view.equals("#") ? "All jobs" : "Semaphore.*Settings in force");
      browser.assertFitsAtEachWidth(view.equals("#") ? "list" : "job");
    }
    assertThat(browser.consoleErrors()).isEmpty();
  }

  @Test
  void aJobThatAlwaysFailsStandsOutAndItsMessageStaysText() {
    String markup = "<img src=x onerror=alert(1)><b>no</b>";
    browser.open(start() + PAGE);
    jobs.schedule(
        "throws", JobSchedule.fixedRate(Duration.ofMillis(300)), () -> Assert.state(false, markup));

    browser.awaitText(
        "#jobs tbody tr", "^throws.*failing.*failures in a row.*" + Pattern.quote(markup));
    assertThat(browser.driver.getTitle()).startsWith("Needs attention");
    browser.find(row("throws") + " a").click();
    browser.awaitText(
        "#failure",
        Pattern.quote(markup)
            + ".*Node.*:"
            + ProcessHandle.current().pid()
            + ".*Trace id.*PageCheck");
    assertThat(browser.find("#durations svg").getAccessibleName())
        .matches("Durations of (\\d+) runs?, of which \\1 did not succeed, with \\d+ gaps?");
    assertThat(browser.run("document.querySelectorAll('img, b').length")).isEqualTo(0L);
  }

  @Test
  void aDoubleClickActsOnceAndEachButtonNamesItsJob() {
    browser.open(start() + PAGE);
    assertThat(browser.button("Run now: bill").getAccessibleName()).isEqualTo("Run now: bill");
    browser.doubleClick(browser.button("Run now: bill"));
    browser.awaitText("#question[open]", "One extra run starts on node .*:\\d+, at once");
    assertThat(runs).hasValue(0);
    browser.doubleClick(browser.find("#agree"));
    browser.awaitText("#done", "bill is asked for one extra run, on node .*:\\d+\\. Its history");
    assertThat(browser.confirm("Pause: bill"))
        .contains("The first slot that it skips is 29 Feb", "until it restarts");
    browser.button("Resume: bill");
    assertThat(jobs.get("bill").paused()).isTrue();
    assertThat(runs).hasValue(1);
  }

  @Test
  void aScheduleIsPreviewedByTheServersClockAndChangedForTheCluster() {
    browser.open(start("punctual.defaults.durable=true") + PAGE + "#job=bill");
    browser.awaitText("#times", "^29 Feb 20\\d\\d, 04:00:00 \\(in [\\d,]+ (days|h|min)\\)");
    browser.awaitText("#zones", "in Asia/Tokyo");
    WebElement text = browser.find("input[name=text]");
    assertThat(text.getDomProperty("value")).isEqualTo("0 0 4 29 2 *");
    assertThat(browser.find("input[name=zone]").getDomProperty("value")).isEqualTo("Asia/Tokyo");
    text.sendKeys(Keys.chord(Keys.CONTROL, "a"), "0 4 * * *");
    browser.awaitText("#advice", "must have 6 fields, but has 5");
    text.sendKeys(Keys.chord(Keys.CONTROL, "a"), "100s");
    browser.find("option[value=fixedRate]").click();
    browser.awaitText("#preview", "It would run at.*in (9\\d|10[0-2]) s");
    assertThat(jobs.get("bill").rescheduled()).isFalse();

    browser.button("Apply the new schedule: bill").click();
    browser.awaitText(
        "#done", "bill has its new schedule, fixed-rate 1m40s. For the whole cluster");
    browser.awaitText("#detail", "fixed-rate 1m40s \\(changed\\).*in (9\\d|100) s");
    browser.find("button[name=undo][aria-disabled=false]").click();
    assertThat(browser.answer(true)).contains("goes back from fixed-rate 1m40s to cron", "29 Feb");
    browser.awaitText("#detail .schedule", "^cron 0 0 4 29 2 \\* Asia/Tokyo$");
  }

  @Test
  void aLinkToAFilterOrWithATrailingSlashLoadsAndAFilterThatDoesNotExistIsNamed() {
    String url = start() + PAGE;
    jobs.schedule("throws", HOURLY, () -> Assert.state(false, "no"));

    browser.open(url + "/?state=failing");
    browser.awaitText("#jobs", "throws.*1 to 1 of 1");

    browser.open(url + "?state=broken");
    browser.awaitText("#refusal", "broken.*All jobs are shown");
    browser.awaitText("#range", "1 to 2 of 2");
  }

  @Test
  void aViewerInAnotherZoneSeesBothAndMayChooseTheirOwn() {
    browser.open(start() + PAGE, "America/New_York", "light");
    browser.awaitText(
        row("bill"), "29 Feb 20\\d\\d, 04:00:00.*28 Feb 20\\d\\d, 14:00:00 your time");

    browser.find("#zones option[value=own]").click();
    browser.driver.navigate().refresh();

    browser.awaitText(
        row("bill"), "28 Feb 20\\d\\d, 14:00:00.*29 Feb 20\\d\\d, 04:00:00 server time");
  }

  @Test
  void aProxysErrorPageIsNeverTakenForAnAnswer() throws Exception {
    try (Proxy proxy = new Proxy(start())) {
      browser.open(proxy.url() + PAGE);
      for (int status : List.of(502, 200)) {
        proxy.failsWith = 0;
        browser.button("Pause: bill").click();
        browser.find("#question[open]");
        proxy.failsWith = status;
        browser.awaitText("#outage", "not Punctual's \\(" + status + ".*old");
        browser.answer(true);
        browser.awaitText("#refusal", "bill may not have been paused.*" + status);
        browser.button("Pause: bill").click();
        browser.awaitText("#refusal", "bill was not paused.*" + status);
      }
      proxy.failsWith = 0;
      browser.awaitText("#outage", "^$");
    }
  }

  @Test
  void tenThousandJobsAreSearchedPagedAndFoldedAndReadOnlyAccessShowsNoControl() {
    String url =
        start(
            "management.endpoint.punctual.access=read-only",
            "management.endpoints.web.path-mapping.punctual=ops/jobs",
            "management.metrics.enable.punctual=false");
    for (int i = 0; i < 5_000; i++) {
      jobs.schedule("job-%04d".formatted(i), YEARLY, () -> {});
      boolean fails = i == 4_321;
      jobs.schedule("sync", "t%04d".formatted(i), HOURLY, () -> Assert.state(!fails, "no"));
    }
    browser.open(url + "/actuator/ops/jobs");
    browser.awaitText("#jobs tbody tr", "^sync.*Family of 5,000 jobs.*1 failing");
    browser.awaitText("#range", "1 to 50 of 5,002");
    browser.awaitText("#access", "Read-only");
    assertThat(browser.run("document.querySelectorAll('#jobs tbody button').length")).isEqualTo(0L);
    browser.find("#next").click();
    browser.awaitText("#jobs tbody tr", "^job-0048");
    browser.find("#search").sendKeys("B-4999");
    browser.awaitText("#jobs", "job-4999.*1 to 1 of 1");
    browser.find("#search").sendKeys(Keys.chord(Keys.CONTROL, "a"), Keys.DELETE);
    browser.find(row("sync") + " a").click();
    browser.awaitText("#jobs", "Members of sync.*sync:t4321.*sync:t0000.*of 5,000");
    System.out.println(
        "Milliseconds for each answer with 10,001 jobs: "
            + browser.run(
                "performance.getEntriesByType('resource').filter(each => each.name.includes('limit')).map(each => Math.round(each.duration))"));
  }

  @ParameterizedTest
  @CsvSource({
    "security=session server.servlet.context-path=/shop, /shop",
    "security=spa, ''",
    "security=session management.server.port=0 management.server.address=127.0.0.1, ''",
    "spring.main.web-application-type=reactive spring.webflux.base-path=/shop, /shop",
    "spring.main.web-application-type=reactive management.server.port=0 management.server.address=127.0.0.1, ''"
  })
  void afterASignInTheControlsWorkWithCsrfProtectionOn(String properties, String contextPath) {
    browser.open(start(properties.split(" ")) + contextPath + PAGE + "?job=bill");
    browser.find("#username").sendKeys("user");
    browser.find("#password").sendKeys("secret", Keys.ENTER);
    browser.confirm("Pause: bill");
    browser.awaitText("#detail .state", "paused.*Paused by user on");
    browser.awaitText("#changes", "user paused it");
    browser.awaitText("#where", "Signed in as user");
    assertThat(
            browser.run(
                "fetch(location.pathname + '/bill', {method: 'POST', redirect: 'manual', headers: {'Content-Type': 'application/json'}, body: '{\"action\": \"resume\"}'}).then(answer => answer.status)"))
        .as("with no token")
        .isEqualTo(403L);

    browser.driver.manage().deleteAllCookies();
    browser.awaitText("#outage", "signed out");
  }

  @Test
  void aScriptWithAPasswordNeedsNoToken() throws Exception {
    HttpRequest.Builder pause =
        HttpRequest.newBuilder(URI.create(start("security=session") + PAGE + "/bill"))
            .header("Content-Type", "application/json")
            .header(
                "Authorization",
                "Basic " + Base64.getEncoder().encodeToString("user:secret".getBytes(UTF_8)))
            .POST(HttpRequest.BodyPublishers.ofString("{\"action\": \"pause\"}"));
    HttpClient http = HttpClient.newHttpClient();
    http.send(
        pause.copy().header("Origin", "https://elsewhere.example").build(),
        HttpResponse.BodyHandlers.discarding());
    assertThat(jobs.get("bill").paused()).isFalse();
    http.send(pause.build(), HttpResponse.BodyHandlers.discarding());
    assertThat(jobs.get("bill").paused()).isTrue();
  }
}
