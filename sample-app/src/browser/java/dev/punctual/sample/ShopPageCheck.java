package dev.punctual.sample;

import static dev.punctual.sample.Browser.row;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The sample as a newcomer meets it, and its page when the process freezes and dies. */
class ShopPageCheck {
  @RegisterExtension static final Browser browser = new Browser();

  @Test
  @Timeout(300)
  void aHungJobAFrozenServerAndADeadOneAreEachPlainToSee(@TempDir Path folder) throws Exception {
    try (Shop shop = new Shop(folder.resolve("log"))) {
      browser.open(shop.url(), ZoneId.systemDefault().getId(), "light");
      browser.find("#night").click();
      browser.awaitText("#detail", "gaps to repair.*ledger was locked");
      Instant today = Instant.now();
      shop.post(
          "/actuator/punctual/SalesReport.nightly",
          "{\"action\": \"backfill\", \"from\": \"%s\", \"to\": \"%s\"}"
              .formatted(today.minus(Duration.ofDays(20)), today.minus(Duration.ofDays(3))));
      browser.awaitText("#strip", "(✓\\s){16}✕");
      browser.resize(1240, 1100);
      browser.screenshot("job");
      browser.find("#gaps button").click();
      browser.answer(true);
      browser.awaitText("#strip", "^[✓\\s]+$");
      browser.awaitText("#verdict", "No job is late");

      browser.driver.get(shop.url());
      browser.find("#hang").click();
      browser.awaitText(
          "#jobs tbody tr",
          "PriceFeed.refresh.*stuck.*For 1\\d s, in PriceFeed.refresh\\(PriceFeed.java");
      browser.awaitText("#verdict", "1 stuck");
      browser.resize(1240, 910);
      browser.screenshot("page");
      browser.awaitText(row("PriceFeed.refresh"), "success.*Last timeout.*timeout of 20s");
      browser.find(row("PriceFeed.refresh") + " a").click();
      browser.awaitText("#failure", "TimeoutException.*PriceFeed.java");
      browser.driver.get(shop.url() + "/actuator/punctual?job=Warehouse.sync");
      browser.awaitText("#history", "success.*Attempt 2.*failure.*warehouse is busy");

      assertThat(
              (List<?>)
                  browser.run("performance.getEntriesByType('resource').map(entry => entry.name)"))
          .isNotEmpty()
          .allMatch(url -> url.toString().startsWith(shop.url()));
      assertThat(browser.consoleErrors()).isEmpty();

      shop.signal("STOP");
      browser.awaitText("#outage [role=alert]", "did not answer in 3 s.*shows the state of");
      browser.awaitText("#age", "The data is [3-9] s old");
      browser.awaitText("#age", "The data is 1\\d s old");
      shop.signal("CONT");
      browser.awaitText("#outage", "^$");

      shop.process.destroyForcibly();
      browser.awaitText("#outage", "cannot be reached");
      browser.awaitText("#verdict", "^Last known");
      browser.button("Pause: Warehouse.sync").click();
      browser.awaitText(
          "#refusal [role=alert]", "Warehouse.sync was not paused. The server cannot be reached");
    }
  }
}
