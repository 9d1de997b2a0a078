package checks;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.springframework.util.Assert;

/** One run of the host application in a JVM of its own, and what it printed. */
record Launch(List<String> lines) {
  static final List<String> CLASS_PATH =
      List.of(System.getProperty("java.class.path").split(File.pathSeparator));

  static Launch withStarter(String... options) throws Exception {
    return run(entry -> true, options);
  }

  static Launch withoutStarter(String... options) throws Exception {
    return run(entry -> !entry.matches(".*scheduler-(core|spring-boot-starter)-[^/]*jar"), options);
  }

  private static Launch run(Predicate<String> wanted, String... options) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-XX:TieredStopAtLevel=1");
    command.addAll(List.of(options));
    command.add("-classpath");
    command.add(String.join(File.pathSeparator, CLASS_PATH.stream().filter(wanted).toList()));
    command.add("example.Host");
    Path log = Files.createTempFile(Path.of("target"), "host", ".log");
    Process host =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    boolean ended = host.waitFor(3, MINUTES);
    host.destroyForcibly();
    Assert.state(ended && host.exitValue() == 0, "The host failed:\n" + Files.readString(log));
    return new Launch(Files.readAllLines(log));
  }

  Map<String, String> facts() {
    Map<String, String> facts = new TreeMap<>();
    for (String line : lines) {
      if (line.startsWith("FACT ")) {
        int split = line.lastIndexOf('=');
        facts.put(line.substring("FACT ".length(), split), line.substring(split + 1));
      }
    }
    return facts;
  }

  static void expect(Object expected, Object actual, String what) {
    Assert.state(Objects.equals(expected, actual), what + " is " + actual + ", not " + expected);
  }
}
