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
 * Upgrades from real nodes of the earlier releases. {@code -Dprevious=} names a folder that has a
 * packaged checkout of each, under its version.
 */
@Execution(ExecutionMode.CONCURRENT)
class UpgradeCheck {
  private static final String CURRENT = System.getProperty("java.class.path");

  @TempDir Path data;
  @TempDir Path logs;

  private final List<BillingNode> all = new CopyOnWriteArrayList<>();
  private DatabaseServer database;
  private List<String> settings = List.of();

  @AfterEach
  void stopEverything() throws Exception {
    all.forEach(Jvm::close);
    database.close();
  }

  private static String release(String version) {
    String folder = Objects.requireNonNull(System.getProperty("previous"), "Set -Dprevious");
    Stream<String> released =
        Stream.of("scheduler-core", "scheduler-spring-boot-starter")
            .map(
                module ->
                    Path.of(folder, version, module, "target", module + "-" + version + ".jar"))
            .peek(jar -> assertThat(jar).exists())
            .map(Path::toString);
    Stream<String> others =
        Stream.of(CURRENT.split(File.pathSeparator))
            .filter(entry -> !entry.matches(".*scheduler-(core|spring-boot-starter).*"));
    return Stream.concat(released, others).collect(Collectors.joining(File.pathSeparator));
  }

  private BillingNode start(String classPath) throws IOException {
    BillingNode node =
        new BillingNode(logs.resolve("node" + all.size()), database.url(), classPath, settings);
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
  void noSlotIsLostOrRepeatedAfterTheNodesOfVersionOneHaveStopped(String product) throws Exception {
    database = product.equals("MariaDB") ? new MariaDb(data) : new Postgres(data);
    BillingNode.createTable(database);
    List<BillingNode> old = List.of(launch(release("0.2.0")), launch(release("0.2.0")));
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

    BillingNode straggler = launch(release("0.2.0"));
    assertEachSlotRanOnce(first, awaitRuns(3));
    assertThat(straggler.slotsOf(CHARGE)).as("an old node that comes back").isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"PostgreSQL", "MariaDB"})
  @Timeout(600)
  void noSlotIsLostOrRunByBothReleasesInARollingUpdateFromVersionTwo(String product)
      throws Exception {
    database = product.equals("MariaDB") ? new MariaDb(data) : new Postgres(data);
    BillingNode.createTable(database);
    BillingNode old = launchWithTenant(release("0.3.0"), "old");
    long first = awaitRuns(1);

    BillingNode upgraded = launchWithTenant(CURRENT, "new");
    awaitRuns(5);
    assertThat(upgraded.slotsOf(CHARGE)).as("the job that is in a group").isEmpty();
    old.closeCleanly();
    awaitRuns(3);

    BillingNode rolledBack = launchWithTenant(release("0.3.0"), "rolled-back");
    upgraded.closeCleanly();
    awaitRuns(3);
    launchWithTenant(CURRENT, "new");
    rolledBack.closeCleanly();

    long last = awaitRuns(3);
    assertEachSlotRanOnce(first, last);
    for (String tenant : List.of("old", "new", "rolled-back")) {
      List<Long> synced =
          Jvm.patiently()
              .until(
                  () ->
                      all.stream()
                          .flatMap(node -> node.slotsOf("SYNCED " + tenant).stream())
                          .sorted()
                          .toList(),
                  slots -> slots.contains(last));
      assertThat(synced)
          .as("the slots of a stored member")
          .startsWith(LongStream.rangeClosed(synced.get(0), last).boxed().toArray(Long[]::new));
    }
  }

  private BillingNode launchWithTenant(String classPath, String tenant) throws IOException {
    settings =
        List.of(
            "punctual.jobs.billing.charge.exclusive-group=ledger",
            "punctual.jobs.sync.missed-runs=catch-up",
            "billing.tenant=" + tenant);
    return launch(classPath);
  }

  private void assertEachSlotRanOnce(long first, long last) {
    List<Long> slots = LongStream.rangeClosed(first, last).boxed().toList();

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
