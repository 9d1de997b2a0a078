package dev.punctual.sample;

import static dev.punctual.sample.BillingNode.CHARGE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * An upgrade from nodes of 0.2.0 that have been stopped. {@code -Dprevious=} names a checkout of
 * that release that has been packaged.
 */
@Execution(ExecutionMode.CONCURRENT)
class UpgradeCheck {
  private static final String CURRENT = System.getProperty("java.class.path");

  @TempDir Path data;
  @TempDir Path logs;

  private final List<BillingNode> all = new CopyOnWriteArrayList<>();
  private DatabaseServer database;

  @AfterEach
  void stopEverything() throws Exception {
    all.forEach(Jvm::close);
    database.close();
  }

  private static String previous() {
    String checkout = Objects.requireNonNull(System.getProperty("previous"), "Set -Dprevious");
    Stream<String> released =
        Stream.of("scheduler-core", "scheduler-spring-boot-starter")
            .map(module -> Path.of(checkout, module, "target", module + "-0.2.0.jar"))
            .peek(jar -> assertThat(jar).exists())
            .map(Path::toString);
    Stream<String> others =
        Stream.of(CURRENT.split(File.pathSeparator))
            .filter(entry -> !entry.matches(".*scheduler-(core|spring-boot-starter).*"));
    return Stream.concat(released, others).collect(Collectors.joining(File.pathSeparator));
  }

  private BillingNode start(String classPath) throws IOException {
    BillingNode node =
        new BillingNode(logs.resolve("node" + all.size()), database.url(), classPath);
    all.add(node);
    return node;
  }

  private BillingNode launch(String classPath) throws IOException {
    BillingNode node = start(classPath);
    node.awaitReady();
    return node;
  }

  /** Waits until both jobs have made the run of some seconds from now. */
  private long awaitRuns(int seconds) {
    long slot = Instant.now().getEpochSecond() + seconds;
    Jvm.patiently()
        .until(
            () ->
                BillingNode.bookings(database).contains(slot)
                    && all.stream().anyMatch(node -> node.lastSlotOf(CHARGE) >= slot));
    return slot;
  }

  @ParameterizedTest
  @ValueSource(strings = {"PostgreSQL", "MariaDB"})
  @Timeout(600)
  void noSlotIsLostOrRunByBothReleases(String product) throws Exception {
    database = product.equals("MariaDB") ? new MariaDb(data) : new Postgres(data);
    BillingNode.createTable(database);
    List<BillingNode> old = List.of(launch(previous()), launch(previous()));
    long first = awaitRuns(1);

    for (BillingNode node : old) {
      node.closeCleanly();
    }

    // They start together, so both find the old tables unmoved.
    List<BillingNode> upgraded = List.of(start(CURRENT), start(CURRENT));
    upgraded.forEach(BillingNode::awaitReady);
    awaitRuns(3);
    assertThat(database.sql().queryForList("select slot from punctual_job_run", Long.class))
        .as("the history")
        .contains(first * 1_000);

    BillingNode straggler = launch(previous());
    List<Long> slots = LongStream.rangeClosed(first, awaitRuns(3)).boxed().toList();

    assertThat(straggler.slotsOf(CHARGE)).as("an old node that comes back").isEmpty();

    assertThat(BillingNode.bookings(database)).filteredOn(slots::contains).isEqualTo(slots);
    assertThat(all.stream().flatMap(node -> node.slotsOf(CHARGE).stream()).sorted())
        .filteredOn(slots::contains)
        .isEqualTo(slots);
    for (BillingNode node : all) {
      assertThat(node.log().lines())
          .filteredOn(line -> line.contains(" ERROR ") && !line.contains("Billing.fail"))
          .isEmpty();
    }
  }
}
