package dev.punctual.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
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
  private static final String INTERNAL = ROOT + ".internal.";

  /** The folders under {@code internal}. Each may use only those before it. */
  private static final List<String> FOLDERS =
      List.of("support", "model", "run", "cluster", "spring", "observe", "autoconfigure");

  /** Each package may use those of the layers before it. The API's own are written in full. */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of(ROOT + ".jobs"),
          List.of("support"),
          List.of("model.settings"),
          List.of("model.timetable"),
          List.of("model.agenda"),
          List.of("run.checkpoints"),
          List.of("run.store"),
          List.of("run.runner"),
          List.of("run.transactions", "cluster.common", "spring.properties"),
          List.of("cluster.durable", "spring.discovery"),
          List.of("cluster.database", "spring.scheduler"),
          List.of("cluster.shedlock", ROOT),
          List.of("spring.control"),
          List.of("observe.metrics", "observe.actuator", ROOT + ".test"),
          List.of("autoconfigure"));

  /** The most classes of one package that may depend on each other in a circle. */
  private static final int LARGEST_CYCLE = 6;

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(ROOT)
          .that(
              DescribedPredicate.describe(
                  "code", type -> !type.getSimpleName().equals("package-info")));

  private static int layerOf(JavaClass type) {
    String name = type.getPackageName().replace(INTERNAL, "");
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
  void eachFolderUsesOnlyThoseBeforeIt() {
    for (int folder = 0; folder + 1 < FOLDERS.size(); folder++) {
      noClasses()
          .that()
          .resideInAPackage(INTERNAL + FOLDERS.get(folder) + "..")
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(
              FOLDERS.stream()
                  .skip(folder + 1)
                  .map(later -> INTERNAL + later + "..")
                  .toArray(String[]::new))
          .check(CLASSES);
    }
  }

  @Test
  void onlyTheWiringKnowsHowAClusterWorks() {
    noClasses()
        .that()
        .resideOutsideOfPackages(INTERNAL + "cluster..", INTERNAL + "autoconfigure")
        .should()
        .dependOnClassesThat()
        .resideInAPackage(INTERNAL + "cluster..")
        .check(CLASSES);
  }

  @Test
  void shedLockCouldBeDeletedWithItsPackageAndItsConfiguration() {
    noClasses()
        .that()
        .resideOutsideOfPackage(INTERNAL + "cluster.shedlock")
        .and()
        .doNotHaveSimpleName("ShedLockSetUp")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(INTERNAL + "cluster.shedlock", "net.javacrumbs..")
        .check(CLASSES);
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
            "JobChange",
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
    "net.javacrumbs.., cluster.shedlock",
    "org.springframework.jdbc.., cluster.database cluster.shedlock",
    "com.zaxxer.., cluster.database",
    "org.apache.tomcat.., cluster.database",
    "io.micrometer.core.., observe.metrics",
    "io.micrometer.observation.., spring.discovery",
    "org.springframework.boot.actuate.., observe.actuator",
    "org.springframework.transaction.., run.checkpoints run.transactions cluster.database cluster.shedlock",
    "org.springframework.test.., dev.punctual.spring.test",
    "reactor.., spring.discovery observe.actuator",
    "org.springframework.security.., observe.actuator",
    "org.springframework.web.., observe.actuator",
    "kotlinx.., spring.discovery",
    "org.mockito.., spring.discovery",
    "dev.punctual.wheel.., none"
  })
  void aLibraryIsUsedOnlyByItsIntegration(String library, String integrations) {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            Stream.of((integrations + " autoconfigure").split(" "))
                .map(name -> name.startsWith(ROOT) ? name : INTERNAL + name)
                .toArray(String[]::new))
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(CLASSES);
  }
}
