package dev.punctual.sample;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;
import org.openqa.selenium.logging.LogType;

/** Headless Chromium, for all tests of a class. */
final class Browser implements BeforeAllCallback, AfterAllCallback {
  ChromeDriver driver;

  private static File onPath(String program) {
    return Stream.of(System.getenv("PATH").split(File.pathSeparator))
        .map(folder -> new File(folder, program))
        .filter(File::canExecute)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException(program + " is not on the PATH"));
  }

  @Override
  public void beforeAll(ExtensionContext tests) {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(onPath("chromium"))
            .addArguments(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder().usingDriverExecutable(onPath("chromedriver")).build(),
            options);
    driver.manage().timeouts().implicitlyWait(Duration.ofSeconds(20));
  }

  @Override
  public void afterAll(ExtensionContext tests) {
    driver.quit();
  }

  /** Opens a page afresh, with an empty console. */
  void open(String url) {
    open(url, "Asia/Tokyo", "light");
  }

  /** Opens it for a viewer in some time zone, who prefers light or dark. */
  void open(String url, String zone, String colorScheme) {
    driver.get("about:blank");
    emulate(zone, colorScheme);
    consoleErrors();
    resize(1240, 860);
    driver.get(url);
  }

  /**
   * Sends a password with each request, as a browser does that has been asked for one. Null ends
   * that.
   */
  void signInAs(String user) {
    driver.executeCdpCommand("Network.enable", Map.of());
    driver.executeCdpCommand(
        "Network.setExtraHTTPHeaders",
        Map.of(
            "headers",
            user == null
                ? Map.of()
                : Map.of(
                    "Authorization",
                    "Basic "
                        + Base64.getEncoder().encodeToString((user + ":secret").getBytes(UTF_8)))));
  }

  /** Answers the question that the page is asking, and returns it. */
  String answer(boolean yes) {
    awaitText("#question[open]", "\\?");
    String text = find("#question").getText();
    find(yes ? "#agree" : "#question button").click();
    return text;
  }

  /** Presses a button and agrees to its question, which is returned. */
  String confirm(String button) {
    button(button).click();
    return answer(true);
  }

  /** Sets a picker of a date or a time, whose keys depend on the browser's language. */
  void pick(String selector, String value) {
    driver.executeScript("arguments[0].value = arguments[1]", find(selector), value);
  }

  private void emulate(String zone, String colorScheme) {
    driver.executeCdpCommand("Emulation.setTimezoneOverride", Map.of("timezoneId", ""));
    driver.executeCdpCommand("Emulation.setTimezoneOverride", Map.of("timezoneId", zone));
    driver.executeCdpCommand(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colorScheme))));
  }

  void press(CharSequence key) {
    new Actions(driver).sendKeys(key).perform();
  }

  /**
   * Checks that nothing is cut off on a phone, a tablet or a laptop, and keeps a picture of each.
   */
  void assertFitsAtEachWidth(String name) throws IOException {
    for (int width : List.of(390, 768, 1024)) {
      resize(width, 900);
      assertThat(
              run(
                  "[...document.querySelectorAll('body, section, dialog, th, td, button, small, strong, input')].filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth || each.getBoundingClientRect().right > innerWidth).map(each => each.outerHTML.slice(0, 80))"))
          .as("cut off at %d px", width)
          .isEqualTo(List.of());
      screenshotOfAll(name + "-" + width, width);
    }
    resize(1240, 860);
  }

  void screenshotOfAll(String name, int width) throws IOException {
    resize(width, ((Number) run("document.body.scrollHeight")).intValue());
    screenshot(name);
  }

  void type(String selector, CharSequence... keys) {
    find(selector).sendKeys(Keys.chord(Keys.CONTROL, "a"), Keys.DELETE);
    find(selector).sendKeys(keys);
  }

  void resize(int width, int height) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
  }

  static String row(String job) {
    return "tr[data-job='" + job + "']";
  }

  WebElement find(String selector) {
    return driver.findElement(By.cssSelector(selector));
  }

  /** Finds a button by the name that a screen reader gives it. */
  WebElement button(String name) {
    return find(
        "main > :not([hidden]) button[aria-label='"
            + name
            + "']:not([aria-disabled=true], [hidden])");
  }

  /** Waits until what can be seen of an element matches, anywhere and across lines. */
  void awaitText(String selector, String regex) {
    Pattern pattern = Pattern.compile(regex, Pattern.DOTALL);
    await()
        .atMost(Duration.ofSeconds(40))
        .pollDelay(Duration.ZERO)
        .ignoreException(StaleElementReferenceException.class)
        .untilAsserted(() -> assertThat(find(selector).getText()).containsPattern(pattern));
  }

  /** Clicks twice, as a double click does. The page times the two, so no stall parts them. */
  void doubleClick(WebElement button) {
    driver.executeScript(
        "const click = (detail) => arguments[0].dispatchEvent(new MouseEvent('click', {bubbles: true, detail})); return new Promise(done => { setTimeout(() => { click(2); done(); }, 150); click(1); })",
        button);
  }

  Object run(String script) {
    return driver.executeScript("return " + script);
  }

  List<String> consoleErrors() {
    return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
        .map(Object::toString)
        .toList();
  }

  void screenshot(String name) throws IOException {
    Files.write(Path.of("target", name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
  }
}
