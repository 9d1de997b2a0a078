package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShopIT {
  private static final List<String> MOVING =
      List.of(
          "punctual_queue_depth",
          "punctual_lateness_seconds_count",
          "punctual_cancellations_total");

  @TempDir Path folder;

  private static double sum(String scrape, String metric) {
    return scrape
        .lines()
        .filter(line -> line.startsWith(metric + "{"))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  @ParameterizedTest(name = "AOT {0}")
  @ValueSource(booleans = {false, true})
  void theJarStartsAndItsMetersMove(boolean aot) throws Exception {
    try (Shop shop = new Shop(folder.resolve("log"), "spring.aot.enabled=" + aot)) {
      String first = shop.get("/actuator/prometheus");
      for (String metric : MOVING) {
        Shop.patiently()
            .until(
                () -> sum(shop.get("/actuator/prometheus"), metric),
                now -> now > 0 && now != sum(first, metric));
      }
      assertThat(shop.get("/actuator/punctual"))
          .contains(
              "Newsletter.send", "PriceFeed.refresh", "SalesReport.nightly", "Shoppers.browse");
      assertThat(shop.get("/actuator/health")).contains("\"punctual\"");
      assertThat(shop.get("/")).contains("actuator/punctual");
      assertThat(shop.get("/actuator/punctual/page/main.js")).contains("import");
      Shop.patiently().until(() -> sum(shop.get("/actuator/prometheus"), "punctual_gaps") == 1);
      assertThat(shop.log())
          .contains(shop.url() + "/actuator/punctual")
          .doesNotContain("\tat dev.punctual.sample");
      assertThat(shop.log().contains("Starting AOT-processed")).isEqualTo(aot);
    }
  }

  @Test
  void theNightlyReportKeepsItsPauseAndItsHistoryThroughAKill() throws Exception {
    String report = "/actuator/punctual/SalesReport.nightly";
    try (Shop shop = new Shop(folder.resolve("log"))) {
      shop.post(report, "{\"action\": \"run\"}");
      Shop.patiently().until(() -> shop.get(report).contains("\"outcome\":\"success\""));
      shop.post(report, "{\"action\": \"pause\"}");
    }
    try (Shop shop = new Shop(folder.resolve("log"))) {
      Shop.patiently().until(() -> shop.get(report).contains("\"state\":\"paused\""));
      assertThat(shop.get(report)).contains("\"onRequest\":true");
    }
  }

  @Test
  void theDashboardAndTheAlertsUseOnlyMetricsThatExist() throws Exception {
    try (Shop shop = new Shop(folder.resolve("log"))) {
      String scrape = shop.get("/actuator/prometheus");
      for (String file : List.of("grafana-dashboard.json", "alerts.yml")) {
        Matcher metrics =
            Pattern.compile("punctual_\\w+")
                .matcher(Files.readString(Path.of("..", "monitoring", file)));
        assertThat(metrics.results().map(metric -> metric.group()))
            .isNotEmpty()
            .allSatisfy(metric -> assertThat(scrape).contains("\n" + metric + "{"));
      }
    }
  }
}
