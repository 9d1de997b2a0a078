package dev.punctual.sample;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;

/** A Java process, whose output goes to a file. */
class Jvm implements AutoCloseable {
  final Process process;
  private final Path log;

  Jvm(Path log, Stream<String> systemProperties, String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    systemProperties.map("-D"::concat).forEach(command::add);
    command.addAll(List.of(arguments));
    this.log = log;
    this.process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  static ConditionFactory patiently() {
    return await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(100));
  }

  final String log() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** Waits for something in the output, and fails if the process ends without it. */
  final MatchResult awaitLog(Pattern pattern) {
    patiently().until(() -> !process.isAlive() || pattern.matcher(log()).find());
    return pattern
        .matcher(log())
        .results()
        .findFirst()
        .orElseThrow(() -> new AssertionError(log()));
  }

  final void signal(String name) throws IOException, InterruptedException {
    signal(process, name);
  }

  static void signal(Process process, String name) throws IOException, InterruptedException {
    assertThat(
            new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor())
        .isZero();
  }

  /** Kills the process. */
  @Override
  public final void close() {
    process.destroyForcibly().onExit().join();
  }
}
