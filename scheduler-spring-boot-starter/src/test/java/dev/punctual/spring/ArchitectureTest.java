package dev.punctual.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The packages point one way, and each optional library is used only where it belongs. */
class ArchitectureTest {
  private static final String ROOT = "dev.punctual.spring";

  /** Each may use those of the layers before it. */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of(".jobs"),
          List.of(".settings"),
          List.of(".timetable"),
          List.of(".runner"),
          List.of(".discovery", ".cluster", ".transactions"),
          List.of(".store"),
          List.of(""),
          List.of(".metrics", ".actuator", ".test"),
          List.of(".autoconfigure"));

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(ROOT);

  private static int layerOf(JavaClass type) {
    String name = type.getPackageName().substring(ROOT.length());
    return IntStream.range(0, LAYERS.size())
        .filter(layer -> LAYERS.get(layer).contains(name))
        .findAny()
        .orElseThrow(() -> new AssertionError(type.getPackageName() + " is in no layer"));
  }

  @Test
  void nothingPointsUpOrSideways() {
    assertThat(CLASSES)
        .hasSizeGreaterThan(50)
        .flatMap(JavaClass::getDirectDependenciesFromSelf)
        .filteredOn(use -> use.getTargetClass().getPackageName().startsWith(ROOT))
        .filteredOn(
            use ->
                !use.getTargetClass()
                    .getPackageName()
                    .equals(use.getOriginClass().getPackageName()))
        .filteredOn(use -> layerOf(use.getTargetClass()) >= layerOf(use.getOriginClass()))
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "net.javacrumbs.., .cluster .store",
    "org.springframework.jdbc.., .store",
    "com.zaxxer.., .store",
    "org.apache.tomcat.., .store",
    "io.micrometer.core.., .metrics",
    "io.micrometer.observation.., .discovery",
    "org.springframework.boot.actuate.., .actuator",
    "org.springframework.transaction.., .transactions .store",
    "org.springframework.test.., .test",
    "reactor.., .discovery .actuator",
    "org.springframework.security.., .actuator",
    "org.springframework.web.., .actuator",
    "kotlinx.., .discovery",
    "dev.punctual.wheel.., .none"
  })
  void aLibraryIsUsedOnlyByItsIntegration(String library, String integrations) {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            Stream.of((integrations + " .autoconfigure").split(" "))
                .map(ROOT::concat)
                .toArray(String[]::new))
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(CLASSES);
  }
}
