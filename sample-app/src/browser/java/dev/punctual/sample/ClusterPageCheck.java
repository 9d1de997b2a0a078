package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.desk.Desk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.StringUtils;

/**
 * The page of two workers and a web replica on PostgreSQL, behind a proxy that asks each in turn.
 */
class ClusterPageCheck {
  @RegisterExtension static final Browser browser = new Browser();

  @TempDir Path folder;

  @AfterEach
  void signOut() {
    browser.signInAs(null);
    browser.driver.manage().deleteAllCookies();
  }

  private Jvm node(String name, String... properties) throws IOException {
    return new Jvm(
        folder.resolve(name),
        Stream.of(properties),
        "-cp",
        System.getProperty("java.class.path"),
        Desk.class.getName());
  }

  private static String urlOf(Jvm node) {
    return "http://127.0.0.1:" + node.awaitLog(Pattern.compile("READY (\\d+)\\.")).group(1);
  }

  @Test
  @Timeout(300)
  void eitherNodeShowsAndStopsTheClustersRunsAndAViewerOnlyReads(@TempDir Path data)
      throws Exception {
    try (Postgres database = new Postgres(data)) {
      String[] common = {
        "security=tokens",
        "spring.datasource.url=" + database.url(),
        "spring.datasource.username=shop",
        "punctual.store.initialize-schema=always",
        "punctual.defaults.durable=true",
        "punctual.defaults.exclusive-group=ledger",
        "logging.level.dev.punctual.spring.Jobs=info"
      };
      try (Jvm worker = node("worker", common);
          Jvm second = node("second", common);
          Jvm web = node("web", StringUtils.addStringToArray(common, "punctual.worker=false"));
          Proxy proxy = new Proxy(urlOf(worker), urlOf(second), urlOf(web))) {
        browser.signInAs("viewer");
        browser.open(proxy.url() + "/actuator/punctual");
        browser.awaitText("#where", "Signed in as viewer");
        browser.awaitText("#access", "Read-only.*not allowed to change jobs");
        browser.awaitText(
            "#nodes tbody",
            "(?=.*No worker)(?=.*:" + second.process.pid() + ").*alive.*alive.*alive");
        assertThat(browser.run("document.querySelectorAll('#jobs tbody button').length"))
            .isEqualTo(0L);

        browser.signInAs("user");
        browser.open(proxy.url() + "/actuator/punctual");
        assertThat(browser.confirm("Run now: export")).contains("on one of the workers");
        browser.button("Stop: export");
        browser.confirm("Run now: bill");
        browser.awaitText("#done", "bill is asked for one extra run");

        browser.open(urlOf(web) + "/actuator/punctual");
        browser.awaitText(
            Browser.row("bill"),
            "late.*Waiting for job export on node \\S+:(%d|%d)"
                .formatted(worker.process.pid(), second.process.pid()));
        browser.awaitText(Browser.row("export"), "3 of 10 done");
        browser.screenshot("cluster");
        assertThat(browser.confirm("Stop: export")).contains("is interrupted");
        browser.awaitText(Browser.row("bill"), "success");
        browser.awaitText(Browser.row("export"), "stopped");
        assertThat(web.log()).contains("Job export is asked to stop by user user");

        browser.confirm("Pause: bill");
        browser.awaitText("#done", "For the whole cluster");
        browser.open(urlOf(second) + "/actuator/punctual?job=bill");
        browser.awaitText("#detail .state", "Paused by user on");
        browser.awaitText("#history", "Asked for by user");

        browser.open(urlOf(web) + "/actuator/punctual");
        worker.process.destroyForcibly();
        browser.awaitText("#verdict", "node \\S+:" + worker.process.pid() + " is silent");

        database.stop();
        browser.awaitText("#verdict", "the database is down");
        browser.awaitText("#nodes tbody", "^(?!.*alive)(.*unknown){3}");
        browser.screenshotOfAll("database-down", 1240);
        database.start();
        browser.awaitText("#nodes tbody", "alive");

        second.process.destroyForcibly();
        browser.awaitText("#verdict", "no worker is alive");
      }
    }
  }

  @Test
  @Timeout(300)
  void whereEachNodeHasItsOwnSessionsThePageSaysWhyItCannotChangeJobs() throws Exception {
    try (Jvm first = node("first", "security=session");
        Jvm second = node("second", "security=session");
        Proxy proxy = new Proxy(urlOf(first), urlOf(second))) {
      browser.signInAs("user");
      browser.open(proxy.url() + "/actuator/punctual");
      browser.awaitText("#access", "Several nodes answer here in turn.*load balancer");
    }
  }
}
