package dev.punctual.startup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplicationAotProcessor;
import org.springframework.util.Assert;
import org.springframework.util.FileSystemUtils;

/**
 * Starts {@link FiveJobs} with and without Punctual's jars, in turns, both as it is and after
 * Spring's AOT processing. It fails if that application loads any code for clustered jobs.
 */
public final class StartUp {
  private static final Pattern PUNCTUAL = Pattern.compile("scheduler-(core|spring-boot-starter)");

  /** Leaves out the one interface by which a condition finds out whether there is ShedLock. */
  private static final Pattern CLUSTER_CODE =
      Pattern.compile(
          "^(dev\\.punctual\\.spring\\.internal\\.cluster|net\\.javacrumbs)\\.(?!shedlock\\.core\\.LockProvider )");

  private record Start(long millis, long classes) {}

  private final boolean hasPunctual;
  private final List<String> options = new ArrayList<>();
  private final List<Start> starts = new ArrayList<>();
  private String classPath;

  private StartUp(boolean hasPunctual) {
    this.hasPunctual = hasPunctual;
    classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> hasPunctual || !PUNCTUAL.matcher(entry).find())
            .collect(Collectors.joining(File.pathSeparator));
  }

  /** Takes a folder to work in, and the number of starts of each kind. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    Path folder = Path.of(arguments[0]);
    System.out.println("| Workload | Punctual | Spring | More |\n|---|--:|--:|--:|");
    for (boolean aheadOfTime : List.of(false, true)) {
      StartUp with = new StartUp(true);
      StartUp without = new StartUp(false);
      if (aheadOfTime) {
        with.processAheadOfTime(folder.resolve("aot-with"));
        without.processAheadOfTime(folder.resolve("aot-without"));
      }
      with.requireNoClusterCode(folder.resolve("classes.log"));
      for (int i = 0; i < Integer.parseInt(arguments[1]); i++) {
        with.starts.add(with.start());
        without.starts.add(without.start());
      }
      System.out.printf(
          Locale.ROOT,
          "| Start-up%s (ms) | %s | %s | %.1f%% |%n| Its classes | %s | %s | %d |%n",
          aheadOfTime ? " after AOT processing" : "",
          with.cell(Start::millis),
          without.cell(Start::millis),
          100.0 * with.median(Start::millis) / without.median(Start::millis) - 100,
          with.cell(Start::classes),
          without.cell(Start::classes),
          with.median(Start::classes) - without.median(Start::classes));
    }
  }

  private long median(ToLongFunction<Start> figure) {
    return starts.stream().mapToLong(figure).sorted().toArray()[starts.size() / 2];
  }

  private String cell(ToLongFunction<Start> figure) {
    var all = starts.stream().mapToLong(figure).summaryStatistics();
    return String.format(
        Locale.ROOT, "%,d <sub>%,d–%,d</sub>", median(figure), all.getMin(), all.getMax());
  }

  private Start start(String... moreOptions) throws IOException, InterruptedException {
    String output =
        run(
            "java",
            Stream.of(options, List.of(moreOptions), List.of(FiveJobs.class.getName()))
                .flatMap(List::stream));
    String[] figures = output.substring(output.lastIndexOf(FiveJobs.RESULT)).split("\\s", -1);
    Assert.state(Boolean.parseBoolean(figures[3]) == hasPunctual, "The wrong scheduler has run");
    return new Start(Long.parseLong(figures[1]), Long.parseLong(figures[2]));
  }

  private void requireNoClusterCode(Path log) throws IOException, InterruptedException {
    start("-Xlog:class+load:file=" + log + ":none");
    List<String> loaded =
        Files.readAllLines(log).stream().filter(CLUSTER_CODE.asPredicate()).toList();
    Assert.state(
        loaded.isEmpty(), "With no clustered job, it has loaded " + String.join("\n", loaded));
  }

  private void processAheadOfTime(Path folder) throws IOException, InterruptedException {
    FileSystemUtils.deleteRecursively(folder);
    Path sources = folder.resolve("sources");
    String resources = folder.resolve("resources").toString();
    String classes = folder.resolve("classes").toString();
    run(
        "java",
        Stream.of(
            SpringApplicationAotProcessor.class.getName(),
            FiveJobs.class.getName(),
            sources.toString(),
            resources,
            classes,
            "dev.punctual",
            "five-jobs"));
    classPath = String.join(File.pathSeparator, classes, resources, classPath);
    try (Stream<Path> files = Files.walk(sources)) {
      run(
          "javac",
          Stream.concat(
              Stream.of("-proc:none", "-parameters", "-d", classes),
              files.filter(Files::isRegularFile).map(Path::toString)));
    }
    options.add("-Dspring.aot.enabled=true");
  }

  private String run(String program, Stream<String> arguments)
      throws IOException, InterruptedException {
    Path path = Path.of(System.getProperty("java.home"), "bin", program);
    Process process =
        new ProcessBuilder(
                Stream.concat(Stream.of(path.toString(), "-cp", classPath), arguments).toList())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    Assert.state(process.waitFor() == 0, program + " has failed:\n" + output);
    return output;
  }
}
