package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogType;

/** Uses the page in headless Chromium, and leaves a screenshot in {@code target/page.png}. */
class PageCheck {
  private ChromeDriver browser;

  private static File onPath(String program) {
    return Stream.of(System.getenv("PATH").split(File.pathSeparator))
        .map(folder -> new File(folder, program))
        .filter(File::canExecute)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException(program + " is not on the PATH"));
  }

  @BeforeEach
  void openBrowser() {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(onPath("chromium"))
            .addArguments(
                "--headless",
                "--window-size=1228,832",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    browser =
        new ChromeDriver(
            new ChromeDriverService.Builder().usingDriverExecutable(onPath("chromedriver")).build(),
            options);
    browser.manage().timeouts().implicitlyWait(Duration.ofSeconds(30));
  }

  @AfterEach
  void closeBrowser() {
    browser.quit();
  }

  private WebElement cell(String job, String part) {
    return browser.findElement(By.cssSelector("tr[data-job='" + job + "'] ." + part));
  }

  private void awaitText(String job, String part, String text) {
    Shop.patiently().until(() -> cell(job, part).getText(), shown -> shown.startsWith(text));
  }

  private int runsOfShoppers() {
    return Integer.parseInt(cell("Shoppers.browse", "succeeded").getText().replace(",", ""));
  }

  @Test
  @Timeout(300)
  void thePageControlsJobsAndShowsThatOneHangingHoldsUpNoOther(@TempDir Path folder)
      throws Exception {
    try (Shop shop = new Shop(folder.resolve("log"))) {
      browser.get(shop.url());
      cell("Invoices.send", "pause").click();
      awaitText("Invoices.send", "state", "paused");
      cell("Invoices.send", "pause").click();
      awaitText("Invoices.send", "pause", "Pause");
      cell("SalesReport.nightly", "run").click();
      awaitText("SalesReport.nightly", "last", "success");
      Shop.patiently().until(() -> runsOfShoppers() > 200);

      browser.findElement(By.id("hang")).click();
      int before = runsOfShoppers();
      Shop.patiently().until(() -> runsOfShoppers() > before + 130);
      assertThat(cell("PriceFeed.refresh", "state").getText()).isEqualTo("stuck");
      Files.write(Path.of("target", "page.png"), browser.getScreenshotAs(OutputType.BYTES));
      Shop.patiently().until(() -> cell("PriceFeed.refresh", "failed").getText().equals("1"));

      assertThat(browser.findElements(By.cssSelector(".plot canvas"))).hasSize(3);
      assertThat(browser.findElements(By.tagName("output")))
          .allMatch(output -> output.getText().matches("[0-9].*"));
      assertThat(
              (List<?>)
                  browser.executeScript(
                      "return performance.getEntriesByType('resource').map(entry => entry.name)"))
          .isNotEmpty()
          .allMatch(url -> url.toString().startsWith(shop.url()));
      assertThat(browser.manage().logs().get(LogType.BROWSER).getAll()).isEmpty();
    }
  }
}
