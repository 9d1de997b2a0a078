package dev.punctual.spring.internal.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.spring.properties.PunctualProperties;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.TypeReference;
import org.springframework.util.ClassUtils;

/** What the starter says of itself to a build, to a native image and to an old Boot. */
class PackagingTest {
  @Test
  void thePublishedPomNamesOnlyTheLowestBootThatWorks() throws Exception {
    String pom = Files.readString(Path.of("target", ".flattened-pom.xml"));
    assertThat(
            Pattern.compile("<artifactId>(.*)</artifactId>\\s*<version>(.*)</version>")
                .matcher(pom)
                .results())
        .filteredOn(found -> !found.group(1).startsWith("scheduler-"))
        .map(found -> found.group(1) + ":" + found.group(2))
        .containsExactly("spring-boot-starter:3.5.0");
  }

  @Test
  void anIdeIsToldOfEverySettingOfAJob() throws Exception {
    String metadata =
        Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json"));
    assertThat(JobSettings.class.getRecordComponents())
        .allSatisfy(
            setting -> {
              String name = setting.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
              assertThat(metadata)
                  .containsPattern(
                      "\\Qpunctual.jobs.*.*."
                          + name
                          + "\\E\",\\s+\"type\": \""
                          + setting.getType().getName());
            });
  }

  @Test
  void everyRecordThatIsListedHasHintsForItsAccessors() {
    RuntimeHints hints = new RuntimeHints();
    new Hints().registerHints(hints, getClass().getClassLoader());
    assertThat(
            Stream.concat(
                Stream.of(JobSettings.class, PunctualProperties.class),
                Stream.of(PunctualProperties.class.getClasses())))
        .hasSizeGreaterThan(2)
        .allSatisfy(
            record ->
                assertThat(
                        hints
                            .reflection()
                            .getTypeHint(record)
                            .methods()
                            .map(method -> method.getName()))
                    .containsAll(
                        Stream.of(record.getRecordComponents())
                            .map(RecordComponent::getName)
                            .toList()));
  }

  @Test
  void everyClassThatIsLookedForByNameHasAHint() throws Exception {
    RuntimeHints hints = new RuntimeHints();
    new Hints().registerHints(hints, getClass().getClassLoader());
    Pattern lookUp = Pattern.compile("isPresent\\(\\s*\"([\\w.]+)\"");
    List<String> names = new ArrayList<>();
    try (Stream<Path> files = Files.walk(Path.of("src", "main", "java"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        lookUp
            .matcher(Files.readString(file))
            .results()
            .forEach(found -> names.add(found.group(1)));
      }
    }
    assertThat(names)
        .filteredOn(name -> ClassUtils.isPresent(name, null))
        .isNotEmpty()
        .allMatch(name -> hints.reflection().getTypeHint(TypeReference.of(name)) != null);
  }

  @ParameterizedTest
  @CsvSource({
    "2.7.18, true",
    "3.2.12, true",
    "3.3.13, true",
    "3.5.0, false",
    "3.10.0, false",
    "4.2.0, false"
  })
  void anOldBootIsRefusedWithTheVersionsThatWork(String version, boolean refused) {
    Throwable refusal = catchThrowable(() -> SupportedBoot.check(version));
    assertThat(
            refusal != null
                && refusal.getMessage().contains("3.5 or 4, but this application has " + version))
        .isEqualTo(refused);
  }
}
