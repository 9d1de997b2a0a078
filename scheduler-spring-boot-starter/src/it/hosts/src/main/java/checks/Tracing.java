package checks;

import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.util.Assert;

/** OpenTelemetry's agent must make the spans that it makes on Spring's scheduler. */
public final class Tracing {
  private static final Pattern SPAN = Pattern.compile(".*LoggingSpanExporter - '(Work\\.\\w+)'.*");

  public static void main(String[] arguments) throws Exception {
    String agent =
        Launch.CLASS_PATH.stream().filter(jar -> jar.contains("javaagent")).findAny().orElseThrow();
    String[] options = {
      "-javaagent:" + agent,
      "-Dotel.traces.exporter=logging",
      "-Dotel.metrics.exporter=none",
      "-Dotel.logs.exporter=none"
    };
    Set<String> before = spansOf(Launch.withoutStarter(options));
    Assert.state(before.contains("Work.tick"), "The agent traces no job on Spring's scheduler");
    Launch after = Launch.withStarter(options);
    Launch.expect("Punctual", after.facts().get("job"), "The scheduler");
    Assert.state(spansOf(after).containsAll(before), "Of " + before + ", only " + spansOf(after));
    System.out.println("Spans without the starter: " + before + "; with it: " + spansOf(after));
  }

  private static Set<String> spansOf(Launch launch) {
    return launch.lines().stream()
        .map(SPAN::matcher)
        .filter(Matcher::matches)
        .map(span -> span.group(1))
        .collect(Collectors.toSet());
  }
}
