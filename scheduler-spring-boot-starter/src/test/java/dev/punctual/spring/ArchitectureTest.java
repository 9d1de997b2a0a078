package dev.punctual.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.punctual.VirtualTime;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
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
          List.of(".support"),
          List.of(".settings"),
          List.of(".timetable"),
          List.of(".agenda"),
          List.of(".store"),
          List.of(".runner"),
          List.of(".discovery", ".cluster", ".transactions"),
          List.of(".durable", ".scheduler"),
          List.of(".database"),
          List.of(""),
          List.of(".control"),
          List.of(".metrics", ".actuator", ".test"),
          List.of(".autoconfigure"));

  /** The most classes of one package that may depend on each other in a circle. */
  private static final int LARGEST_CYCLE = 6;

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(ROOT);

  private static int layerOf(JavaClass type) {
    String name = type.getPackageName().substring(ROOT.length()).replace(".internal", "");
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

  @Test
  void noPackageHasALargeCycle() {
    Map<String, Set<String>> uses = new HashMap<>();
    for (JavaClass type : CLASSES) {
      type.getDirectDependenciesFromSelf().stream()
          .map(use -> use.getTargetClass().getBaseComponentType())
          .filter(used -> used.getPackageName().equals(type.getPackageName()))
          .forEach(
              used -> uses.computeIfAbsent(fileOf(type), any -> new HashSet<>()).add(fileOf(used)));
    }
    assertThat(uses).hasSizeGreaterThan(50);
    for (String type : uses.keySet()) {
      assertThat(reachedFrom(type, uses))
          .filteredOn(other -> reachedFrom(other, uses).contains(type))
          .hasSizeLessThanOrEqualTo(LARGEST_CYCLE);
    }
  }

  private static String fileOf(JavaClass type) {
    return type.getName().replaceAll("\\$.*", "");
  }

  private static Set<String> reachedFrom(String type, Map<String, Set<String>> uses) {
    Set<String> reached = new HashSet<>();
    Deque<String> next = new ArrayDeque<>(List.of(type));
    while (!next.isEmpty()) {
      uses.getOrDefault(next.pop(), Set.of()).stream().filter(reached::add).forEach(next::push);
    }
    return reached;
  }

  @Test
  void allThatIsPublicOutsideInternalIsApi() {
    assertThat(CLASSES)
        .filteredOn(
            type -> type.isTopLevelClass() && type.getModifiers().contains(JavaModifier.PUBLIC))
        .filteredOn(type -> !type.getPackageName().contains(".internal"))
        .map(JavaClass::getSimpleName)
        .containsExactlyInAnyOrder(
            "Jobs",
            "PunctualTaskScheduler",
            "WithVirtualTime",
            "Gap",
            "Guarantee",
            "PunctualJob",
            "JobFamily",
            "JobListener",
            "JobRun",
            "JobSchedule",
            "JobStatus",
            "Outcome",
            "PastRun",
            "PunctualDataSource",
            "SkipReason",
            "StoreUnavailableException");
  }

  @Test
  void theAgendaHasNoClockThreadOrChanceOfItsOwn() {
    noClasses()
        .that()
        .resideInAPackage("..agenda")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Clock.class, System.class, Thread.class, ThreadLocalRandom.class)
        .orShould()
        .callMethod(Instant.class, "now")
        .check(CLASSES);
  }

  @Test
  void onlyTheWiringKnowsOfVirtualTime() {
    noClasses()
        .that()
        .resideOutsideOfPackages(ROOT, "..autoconfigure", "..test")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(VirtualTime.class)
        .check(CLASSES);
  }

  @ParameterizedTest
  @CsvSource({
    "net.javacrumbs.., .cluster .database",
    "org.springframework.jdbc.., .database",
    "com.zaxxer.., .database",
    "org.apache.tomcat.., .database",
    "io.micrometer.core.., .metrics",
    "io.micrometer.observation.., .discovery",
    "org.springframework.boot.actuate.., .actuator",
    "org.springframework.transaction.., .transactions .database",
    "org.springframework.test.., .test",
    "reactor.., .discovery .actuator",
    "org.springframework.security.., .actuator",
    "org.springframework.web.., .actuator",
    "kotlinx.., .discovery",
    "org.mockito.., .discovery",
    "dev.punctual.wheel.., .none"
  })
  void aLibraryIsUsedOnlyByItsIntegration(String library, String integrations) {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            Stream.of((integrations + " .autoconfigure").split(" "))
                .map(name -> ROOT + (name.equals(".test") ? name : ".internal" + name))
                .toArray(String[]::new))
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(CLASSES);
  }
}
