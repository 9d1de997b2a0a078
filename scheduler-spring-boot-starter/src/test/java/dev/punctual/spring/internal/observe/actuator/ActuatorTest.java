package dev.punctual.spring.internal.observe.actuator;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

class ActuatorTest {
  private static final String JOB = "punctual/RateJob.run";
  private static final String UNRESTRICTED = "--management.endpoint.punctual.access=unrestricted";

  private final HttpClient http = HttpClient.newHttpClient();
  private ConfigurableApplicationContext context;

  private void start(Class<?> job, String... arguments) {
    context =
        Apps.full(Apps.Scheduling.class, job)
            .properties(
                "management.endpoints.web.exposure.include=*",
                "management.endpoint.health.show-details=always")
            .run(arguments);
  }

  @AfterEach
  void stop() {
    context.getBeansOfType(Probe.Gated.class).values().forEach(job -> job.gate.countDown());
    context.close();
  }

  private HttpResponse<String> call(String path, String body) throws Exception {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
            URI.create(
                "http://127.0.0.1:"
                    + context.getEnvironment().getProperty("local.server.port")
                    + "/actuator/"
                    + path));
    if (body != null) {
      request
          .header("Content-Type", "application/json")
          .POST(HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')));
    }
    return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  private Object read(String path, String jsonPath) throws Exception {
    return JsonPath.read(call(path, null).body(), jsonPath);
  }

  @ParameterizedTest
  @CsvSource({
    "'', application/",
    "*/*, application/",
    "application/json, application/json",
    "'application/json, text/plain, */*', application/json",
    "'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', text/html"
  })
  void onlyABrowserGetsThePage(String accept, String type) throws Exception {
    start(Probe.RateJob.class);
    HttpRequest.Builder request = HttpRequest.newBuilder(call("punctual", null).uri());
    HttpResponse<String> response =
        http.send(
            (accept.isEmpty() ? request : request.header("Accept", accept)).build(),
            HttpResponse.BodyHandlers.ofString());
    assertThat(response.headers().firstValue("Content-Type").orElseThrow()).startsWith(type);
    assertThat(response.body()).startsWith(type.equals("text/html") ? "<!doctype html>" : "{");
  }

  @Test
  void theListIsPagedWithTroubleFirstAndFamiliesFoldedAndAScheduleCanBePreviewed()
      throws Exception {
    start(Probe.RateJob.class);
    Jobs jobs = context.getBean(Jobs.class);
    JobSchedule hourly = JobSchedule.fixedRate(Duration.ofHours(1));
    IntStream.range(10, 40)
        .forEach(
            key -> jobs.schedule("sync", "t" + key, hourly, () -> Assert.state(key != 25, "no")));
    jobs.schedule("alone", hourly, Apps.NOTHING);
    Apps.eventually(() -> read("punctual", "$.summary.troubles.failing").equals(1));

    assertThat(read("punctual", "$.jobs.length()")).isEqualTo(32);
    assertThat(read("punctual?limit=2", "$.jobs[*].name")).isEqualTo(List.of("sync:t25", "alone"));
    assertThat(read("punctual?limit=2", "$.jobs[0].members.jobs")).isEqualTo(30);
    assertThat(read("punctual?limit=2&offset=99", "$.jobs[*].name"))
        .isEqualTo(List.of("RateJob.run"));
    assertThat(read("punctual?family=sync&limit=2", "$.jobs[*].name"))
        .isEqualTo(List.of("sync:t25", "sync:t10"));
    assertThat(read("punctual?search=T39", "$.jobs[*].name")).isEqualTo(List.of("sync:t39"));
    assertThat(read("punctual?search=t1", "$.jobs[0].members.troubles.failing")).isEqualTo(1);
    assertThat(read("punctual?search=t1", "$.jobs[0].matching")).isEqualTo(10);
    jobs.pause("sync:t33");
    assertThat(read("punctual?state=Paused", "$.jobs[*].name")).isEqualTo(List.of("sync:t33"));
    assertThat(call("punctual?state=idle", null).body()).contains("must be one of");
    assertThat(call("punctual?limit=many", null).body()).contains("must be a whole number");
    assertThat(read("punctual", "$.writable")).isEqualTo(false);

    assertThat(read(JOB + "?cron=0+0+4+*+*+*&zone=UTC", "$.preview[4]"))
        .asString()
        .endsWith("T04:00:00Z");
    assertThat(call(JOB + "?fixedRate=5", null).body()).contains("needs its unit");
    assertThat(read(JOB, "$.schedule")).isEqualTo("fixed-rate 10s");
    assertThat(read(JOB, "$.settings.missed-runs")).isEqualTo("catch-up");
    assertThat(
            call("punctual/page/main.js", null).headers().firstValue("Content-Type").orElseThrow())
        .startsWith("text/javascript");
    assertThat(call("punctual/page/none.js", null).statusCode()).isEqualTo(404);
  }

  @Test
  void byDefaultTheEndpointListsButChangesNothing() throws Exception {
    start(
        Probe.RateJob.class,
        "--punctual.jobs.rate-job.run.fixed-rate=1h",
        "--management.metrics.distribution.percentiles.punctual.lateness=0.99");
    Apps.eventually(
        () ->
            read(JOB, "$.counts.success").equals(1)
                && read("punctual", "$.schedulers[0].depth").equals(1));
    assertThat(read("punctual", "$.jobs[0].schedule")).isEqualTo("fixed-rate 1h");
    assertThat(read("punctual", "$.jobs[0].lastRun.outcome")).isEqualTo("success");
    assertThat(Instant.parse((String) read(JOB, "$.nextRun")))
        .isAfter(Instant.now().plusSeconds(3_000));
    assertThat(call(JOB, "{'action':'pause'}").statusCode()).isEqualTo(405);
    assertThat(read(JOB, "$.state")).isEqualTo("scheduled");
    assertThat(
            context
                .getBean(MeterRegistry.class)
                .get("punctual.lateness")
                .timer()
                .takeSnapshot()
                .percentileValues())
        .hasSize(1);
  }

  @Test
  void withAccessTheEndpointControlsJobsAndRefusesBadRequestsWithTheCause() throws Exception {
    start(Probe.RateJob.class, UNRESTRICTED, "--punctual.jobs.rate-job.run.fixed-rate=1h");
    Apps.eventually(() -> read(JOB, "$.counts.success").equals(1));
    assertThat(call(JOB, "{'action':'pause'}").body()).contains("\"paused\":true");
    call("punctual/rate-job.run", "{'action':'RUN'}");
    Apps.eventually(() -> read(JOB, "$.counts.success").equals(2));
    assertThat(call(JOB, "{'action':'resume'}").body()).contains("\"paused\":false");
    assertThat(call(JOB, "{'action':'reschedule','fixedDelay':'PT2H'}").body())
        .contains("fixed-delay 2h");
    assertThat(call(JOB, "{'Action':'reschedule','fixed-rate':'1h30m ','zone':''}").body())
        .contains("fixed-rate 1h30m");
    assertThat(call(JOB, "{'action':'reschedule','cron':'0 0 3 * * *','zone':'Asia/Tokyo'}").body())
        .contains("T18:00:00Z");

    Map<String, String> causes =
        Map.of(
            "{}", "must be pause",
            "{'action':'halt'}", "must be pause",
            "{'action':'pause','cron':'@daily'}", "only with the action",
            "{'action':'reschedule'}", "exactly one",
            "{'action':'reschedule','cron':'daily'}", "6 fields",
            "{'action':'reschedule','cron':'@daily','zone':'Mars'}", "no time zone",
            "{'action':'reschedule','fixedRate':'0s'}", "must be positive",
            "{'action':'reschedule','fixedRate':'often'}", "is no duration");
    causes = new HashMap<>(causes);
    causes.put("{'action':'run','slot':'2999-01-01T18:00:00Z'}", "in the future");
    causes.put("{'action':'run','slot':'2020-01-01T03:00:00Z'}", "is no slot");
    causes.put("{'action':'run','slot':'2020-01-01T18:00'}", "with its offset");
    causes.put("{'action':'run','slot':''}", "slot is empty");
    causes.put("{'action':'stop','slot':'2020-01-01T18:00Z'}", "only with the action");
    causes.put("{'action':'backfill','from':'2020-01-01T18:00Z'}", "to is missing");
    causes.put(
        "{'action':'backfill','from':'2020-01-02T18:00Z','to':'2020-01-01T18:00Z'}", "backwards");
    causes.put(
        "{'action':'backfill','from':'2010-01-01T18:00Z','to':'2020-01-01T18:00Z'}", "over 1,000");
    causes.put("{'action':'forget'}", "cannot be forgotten");
    causes.put("{'action':'reschedule','fixedRate':30}", "needs its unit");
    causes.put("{'action':'reschedule','cron':'@daily','timezone':'UTC'}", "no field \\\"timezone");
    causes.put("{'action':'pause','job':'Other.run'}", "no field \\\"job");
    causes.put("{'action':'reschedule','fixedRate':'1s','fixed-rate':'2s'}", "twice");
    causes.put("{'action':'reschedule','cron':'@daily','zone':'IST'}", "more than one zone");
    causes.put("{'action':'reschedule','cron':'${CRON}'}", "is not set");
    causes.put("{'action':'reschedule','cron':'0 0 0 L-30 2 *'}", "check its day and month");
    causes.put("{'action':'" + "x".repeat(10_000) + "'}", "at most 1000");
    for (var cause : causes.entrySet()) {
      HttpResponse<String> response = call(JOB, cause.getKey());
      assertThat(response.statusCode() + response.body())
          .startsWith("400")
          .contains(cause.getValue());
    }
    assertThat(read(JOB, "$.schedule")).isEqualTo("cron 0 0 3 * * * Asia/Tokyo");
    assertThat(read(JOB, "$.paused")).isEqualTo(false);
    assertThat((List<?>) read(JOB, "$.nextRuns"))
        .hasSize(5)
        .first()
        .isEqualTo(read(JOB, "$.nextRun"));
    assertThat(call("punctual/Nobody.run", "{'action':'run'}").statusCode()).isEqualTo(404);
    assertThat(call("punctual/Nobody.run", null).statusCode()).isEqualTo(404);
    assertThat(read(JOB + "?from=2020-01-01T18:00Z&to=2020-01-03T18:00Z", "$.range.slots"))
        .isEqualTo(3);
    call(JOB, "{'action':'run','slot':'2020-01-02 03:00+09:00'}");
    Apps.eventually(() -> read(JOB, "$.history[0].slot").equals("2020-01-01T18:00:00Z"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--management.endpoint.punctual.enabled=true",
        "--management.endpoints.access.default=unrestricted"
      })
  void onlyItsOwnAccessLetsTheEndpointChangeJobs(String setting) throws Exception {
    start(Probe.RateJob.class, setting);

    HttpResponse<String> answer = call(JOB, "{'action':'pause'}");

    assertThat(answer.statusCode() + answer.body())
        .startsWith("405")
        .contains("management.endpoint.punctual.access=unrestricted");
    assertThat(read(JOB, "$.paused")).isEqualTo(false);
    assertThat(read("punctual", "$.writable")).isEqualTo(false);
  }

  @Test
  void theApplicationsSettingsForJacksonChangeNothing() throws Exception {
    start(
        Probe.CronJob.class,
        "--punctual.jobs.cron-job.run.cron=0 0 0 1 7 *",
        "--spring.jackson.default-property-inclusion=non_empty",
        "--spring.jackson.json.write.write-numbers-as-strings=true",
        "--spring.jackson.generator.write-numbers-as-strings=true");

    assertThat(read("punctual?limit=5", "$.jobs[0].troubles")).isEqualTo(List.of());
    assertThat(read("punctual", "$.summary.troubles.failing")).isEqualTo(0);
    assertThat(read("punctual/CronJob.run", "$.history")).isEqualTo(List.of());
  }

  @Test
  void aBodyOrAListThatIsTooLargeIsRefusedWithItsLimit() throws Exception {
    start(Probe.RateJob.class, UNRESTRICTED);
    Jobs jobs = context.getBean(Jobs.class);
    JobSchedule yearly = JobSchedule.cron("@yearly");
    IntStream.range(0, 10_000)
        .forEach(key -> jobs.schedule("sync", "t" + key, yearly, Apps.NOTHING));

    HttpResponse<String> body = call(JOB, "{'action':'" + "x".repeat(1_000_000) + "'}");
    HttpResponse<String> list = call("punctual", null);

    assertThat(body.statusCode() + body.body()).startsWith("413").contains("at most 65536 bytes");
    assertThat(list.statusCode()).isEqualTo(400);
    assertThat(list.body()).contains("10001 jobs", "at most 10000", "?limit=500");
    assertThat(read("punctual?limit=500", "$.summary.jobs")).isEqualTo(10_001);
  }

  @Test
  void aJobShowsItsGuaranteeAndASlotIsRepeatedOnlyWhenThatIsAskedFor() throws Exception {
    start(
        Probe.CronJob.class,
        UNRESTRICTED,
        "--punctual.jobs.cron-job.run.cron=0 0 0 1 7 *",
        "--punctual.jobs.cron-job.run.zone=UTC",
        "--punctual.jobs.cron-job.run.durable=true",
        "--punctual.jobs.gone.durable=true");
    String job = "punctual/CronJob.run";
    String run = "{'action':'run','slot':'2020-07-01T00:00Z'";
    assertThat(read(job, "$.guarantee")).isEqualTo("at-least-once");
    assertThat(read(job, "$.guaranteeReason")).asString().contains("not @Transactional");
    assertThat(read("punctual", "$.straySettings"))
        .isEqualTo(List.of("punctual.jobs.gone.durable"));

    assertThat(call(job, run + "}").body()).contains("\"slotsAsked\":1");
    Apps.eventually(() -> read(job, "$.lastSuccess") != null);
    assertThat(call(job, run + "}").body()).contains("\"slotsAsked\":0");
    assertThat(call(job, run + ",'again':'yes'}").body()).contains("must be true or false");
    assertThat(call(job, run + ",'again':true}").body()).contains("\"slotsAsked\":1");
    Apps.eventually(() -> read(job, "$.counts.success").equals(2));
  }

  @Test
  void aDismissalNamesTheGapsThatItIsFor() throws Exception {
    start(
        Probe.CronJob.class,
        UNRESTRICTED,
        "--punctual.jobs.cron-job.run.cron=0 0 0 1 7 *",
        "--punctual.jobs.cron-job.run.zone=UTC");
    String job = "punctual/CronJob.run";
    context.getBean(Probe.class).failsUpTo(3);
    call(job, "{'action':'backfill','from':'2020-01-01T00:00Z','to':'2023-01-01T00:00Z'}");
    Apps.eventually(() -> read(job, "$.gaps[*].slots").equals(List.of(3)));

    assertThat(call(job, "{'action':'dismiss','gaps':''}").body())
        .contains("The field gaps is empty");
    assertThat(
            call(job, "{'action':'dismiss','gaps':'2021-07-01T00:00Z/2020-07-01T00:00Z'}").body())
        .contains("backwards");
    call(
        job,
        "{'action':'dismiss','gaps':'2019-07-01T00:00Z/2020-07-01T00:00Z, 2022-07-01T00:00Z'}");

    assertThat(read(job, "$.gaps[*].first")).isEqualTo(List.of("2021-07-01T00:00:00Z"));
  }

  @Test
  void oneJobIsShownWithItsHistoryAndItsLastFailure() throws Exception {
    start(Probe.RateJob.class, UNRESTRICTED, "--punctual.jobs.rate-job.run.fixed-rate=1h");
    Apps.eventually(() -> read(JOB, "$.counts.success").equals(1));
    context.getBean(Probe.class).action = run -> Integer.parseInt("<b>");
    call(JOB, "{'action':'run'}");
    Apps.eventually(() -> read(JOB, "$.failuresInARow").equals(1));

    assertThat(read(JOB, "$.history[*].outcome")).isEqualTo(List.of("failure", "success"));
    assertThat(read(JOB, "$.history[0].keys()"))
        .isEqualTo(
            Set.of(
                "slot",
                "start",
                "node",
                "attempt",
                "onRequest",
                "requestedBy",
                "outcome",
                "durationMillis",
                "latenessMillis",
                "error",
                "traceId"));
    assertThat(read(JOB, "$.lastFailure.error.stackTrace")).asString().contains("Integer.parseInt");
    assertThat(read(JOB, "$.skippedByReason.lock-error")).isEqualTo(0);
    assertThat(read("punctual", "$.jobs[0].lastFailure.error"))
        .isEqualTo(
            Map.of(
                "type", "java.lang.NumberFormatException", "message", "For input string: \"<b>\""));
  }

  @ParameterizedTest
  @CsvSource({"'', UP", "1s, DOWN"})
  void healthListsAStuckJobButIsDownOnlyPastTheUsersLimit(String limit, String status)
      throws Exception {
    start(Probe.SlowJob.class, "--punctual.health.max.overdue=" + limit);
    Apps.eventually(
        () -> read("health/punctual", "$.details.stuck").equals(List.of("SlowJob.run")));
    assertThat(read("health", "$.status")).isEqualTo(status);
    context.getBean(Probe.SlowJob.class).gate.countDown();
    Apps.eventually(() -> read("health", "$.status").equals("UP"));
  }

  @Test
  void healthHasNoContributorUntilThereIsAJob() throws Exception {
    start(Object.class);
    assertThat(read("health", "$.components.keys()"))
        .asString()
        .contains("ping")
        .doesNotContain("punctual");
    context.getBean(Jobs.class).schedule("added", JobSchedule.cron("@yearly"), Apps.NOTHING);
    assertThat(read("health", "$.components.punctual.status")).isEqualTo("UP");
  }

  @Test
  void aFamilysFailedMembersAreCountedAndRunAgainAndItsChangesAreListed() throws Exception {
    start(Probe.RateJob.class, UNRESTRICTED);
    Set<String> tried = ConcurrentHashMap.newKeySet();
    JobFamily family =
        context.getBean(Jobs.class).family("remind", key -> Assert.state(!tried.add(key), "no"));
    Instant now = Instant.now();
    family.put("a", JobSchedule.at(now));
    family.put("b", JobSchedule.at(now));
    family.put("later", JobSchedule.at(now.plusSeconds(3_600)));
    String ofFamily = "punctual?family=remind&limit=5";
    Apps.eventually(() -> read(ofFamily, "$.family.members.failedForGood").equals(2));
    assertThat(read(ofFamily + "&state=failing", "$.total")).isEqualTo(2);
    assertThat(
            read(
                "punctual/remind:a?historyFrom=2020-01-01T00:00Z&historyTo=2020-12-31T00:00Z",
                "$.history.length()"))
        .isEqualTo(0);
    assertThat(
            read(
                "punctual/remind:a?historyFrom=2020-01-01T00:00Z&historyTo=2999-12-31T00:00Z",
                "$.history.length()"))
        .isEqualTo(1);

    assertThat(call("punctual/remind", "{'action':'repair'}").body())
        .contains("\"membersAsked\":2");

    Apps.eventually(() -> read(ofFamily, "$.family.members.jobs").equals(1));
    assertThat(read(ofFamily, "$.family.members.waiting")).isEqualTo(1);
    assertThat(read(ofFamily, "$.family.changes[0].action")).isEqualTo("repair");
    assertThat(call(JOB, "{'action':'repair'}").body()).contains("family");
  }
}
