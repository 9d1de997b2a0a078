package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;

/** The packaged sample, in a process of its own. */
final class Shop implements AutoCloseable {
  private static final Pattern STARTED =
      Pattern.compile("started on port (\\d+)[\\s\\S]*Started ShopApplication");

  final Process process;
  private final Path log;
  private final HttpClient http = HttpClient.newHttpClient();

  Shop(Path log, String... systemProperties) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    Stream.of(systemProperties).map("-D"::concat).forEach(command::add);
    command.addAll(
        List.of(
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1",
            "-jar",
            "target/sample-app.jar",
            "--server.port=0"));
    this.log = log;
    this.process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  static ConditionFactory patiently() {
    return await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(100));
  }

  String log() {
    try {
      return Files.readString(log);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** Waits until the shop has started. */
  String url() {
    patiently().until(() -> !process.isAlive() || STARTED.matcher(log()).find());
    Matcher started = STARTED.matcher(log());
    assertThat(started.find()).withFailMessage(this::log).isTrue();
    return "http://127.0.0.1:" + started.group(1);
  }

  String get(String path) throws IOException, InterruptedException {
    return http.send(
            HttpRequest.newBuilder(URI.create(url() + path)).build(),
            HttpResponse.BodyHandlers.ofString())
        .body();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
