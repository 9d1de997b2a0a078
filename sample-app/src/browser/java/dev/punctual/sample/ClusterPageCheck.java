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

/** The page of a worker and a web replica on PostgreSQL, behind a proxy that asks each in turn. */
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
          Jvm web = node("web", StringUtils.addStringToArray(common, "punctual.worker=false"));
          Proxy proxy = new Proxy(urlOf(worker), urlOf(web))) {
        browser.signInAs("viewer");
        browser.open(proxy.url() + "/actuator/punctual");
        browser.awaitText("#where", "Signed in as viewer");
        browser.awaitText("#access", "Read-only.*not allowed to change jobs");
        browser.awaitText("#nodes tbody", "(?=.*No worker).*alive.*alive");
        assertThat(browser.run("document.querySelectorAll('#jobs tbody button').length"))
            .isEqualTo(0L);

        browser.signInAs("user");
        browser.open(proxy.url() + "/actuator/punctual");
        browser.button("Run now: export").click();
        browser.button("Stop: export");
        browser.button("Run now: bill").click();
        browser.awaitText("#done", "bill is asked to run");

        browser.open(urlOf(web) + "/actuator/punctual");
        browser.awaitText(
            Browser.row("bill"),
            "late.*Waiting for job export on node \\S+:" + worker.process.pid());
        browser.screenshot("cluster");
        browser.button("Stop: export").click();
        browser.awaitText(Browser.row("bill"), "success");
        browser.awaitText(Browser.row("export"), "stopped");
        assertThat(web.log()).contains("Job export is asked to stop by user user");

        worker.process.destroyForcibly();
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
