package dev.punctual;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NativeImageTest {
  private static final Pattern LOOK_UP =
      Pattern.compile("(?:Handles\\.find|newUpdater)\\([^\"]*\"(\\w+)\"");

  @Test
  void everyFieldThatIsFoundByNameHasAHint() throws Exception {
    List<String> needed = new ArrayList<>();
    try (Stream<Path> files = Files.list(Path.of("src/main/java/dev/punctual"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String type = file.getFileName().toString().replace(".java", "");
        LOOK_UP
            .matcher(Files.readString(file))
            .results()
            .forEach(
                field ->
                    needed.add(
                        "(?s).*\"dev.punctual.%s\", \"fields\": [^\\]]*\"%s\".*"
                            .formatted(type, field.group(1))));
      }
    }
    String hints =
        Files.readString(
            Path.of(
                "src/main/resources/META-INF/native-image/dev.punctual/scheduler-core/reflect-config.json"));
    assertThat(needed).isNotEmpty().allMatch(hints::matches);
  }
}
