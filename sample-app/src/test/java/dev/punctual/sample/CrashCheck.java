package dev.punctual.sample;

import static dev.punctual.sample.BillingNode.BOOK;
import static dev.punctual.sample.BillingNode.CHARGE;
import static dev.punctual.sample.BillingNode.EXPORT;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.RowCallbackHandler;

/**
 * Three processes share three durable jobs of every second and a family of one-offs, through faults
 * in a seeded order. {@code -Dseed=} picks another.
 */
@Execution(ExecutionMode.CONCURRENT)
class CrashCheck {

  private static final Duration PAST_THE_LEASE = Duration.ofSeconds(7);
  private static final long SEED = Long.getLong("seed", 1);

  private interface Fault {
    void strike() throws Exception;
  }

  private record Recorded(long slot, String outcome) {}

  @TempDir Path data;
  @TempDir Path logs;

  private final Random random = new Random(SEED);
  private final List<BillingNode> all = new CopyOnWriteArrayList<>();
  private final Map<Long, Recorded> history = new TreeMap<>();

  /** The slots whose node was killed or frozen while it may not have recorded their end. */
  private final Set<Long> struck = new TreeSet<>();

  private DatabaseServer database;
  private FaultyProxy network;

  @AfterEach
  void stopEverything() throws Exception {
    all.forEach(Jvm::close);
    network.close();
    database.close();
  }

  private List<BillingNode> alive() {
    return all.stream().filter(node -> node.process.isAlive()).toList();
  }

  private void fillUpToThree() throws IOException {
    while (alive().size() < 3) {
      all.add(
          new BillingNode(
              logs.resolve("node" + all.size()),
              network.url(),
              System.getProperty("java.class.path"),
              List.of(
                  "billing.orders=true",
                  "billing.export=true",
                  "punctual.jobs.orders.once-per-cluster=false",
                  "punctual.jobs.orders.durable=false",
                  "punctual.jobs.remind.exactly-once=true",
                  "punctual.jobs.remind.retries=20",
                  "punctual.jobs.remind.retry-delay=100ms")));
    }
    alive().forEach(BillingNode::awaitReady);
  }

  /** Returns a node that has just begun a job's current slot. */
  private BillingNode holder(String job) {
    long slot = Instant.now().getEpochSecond() + 1;
    return Jvm.patiently()
        .pollInterval(Duration.ofMillis(20))
        .until(
            () -> alive().stream().filter(node -> node.lastSlotOf(job) >= slot).findAny(),
            Optional::isPresent)
        .orElseThrow();
  }

  private void kill(BillingNode node) {
    node.close();
    struck.add(node.lastSlotOf(CHARGE));
  }

  private void killTheHolder(String job) throws IOException {
    kill(holder(job));
    fillUpToThree();
  }

  private void freezeTheHolder(String job) throws Exception {
    BillingNode frozen = holder(job);
    frozen.signal("STOP");
    struck.add(frozen.lastSlotOf(CHARGE));
    // Another node takes over, unless the frozen one has the row locked, as in the midst of its
    // commit.
    Thread.sleep(PAST_THE_LEASE.multipliedBy(2).toMillis());
    frozen.signal("CONT");
  }

  private void restartOneByOne() throws Exception {
    for (BillingNode node : alive()) {
      node.closeCleanly();
      fillUpToThree();
    }
  }

  private void killAll() throws Exception {
    alive().forEach(this::kill);
    Thread.sleep(3_000);
    fillUpToThree();
  }

  /**
   * A node whose connections fall silent may lose its lease. One that only loses answers keeps it.
   */
  private void spoilTheNetwork(FaultyProxy.Mode mode) throws InterruptedException {
    long from = Instant.now().getEpochSecond();
    network.mode = mode;
    Thread.sleep(mode == FaultyProxy.Mode.SLOW ? 5_000 : 12_000);
    network.mode = FaultyProxy.Mode.SOUND;
    if (mode == FaultyProxy.Mode.FALLS_SILENT) {
      LongStream.rangeClosed(from, Instant.now().getEpochSecond()).forEach(struck::add);
    }
  }

  private void restartTheDatabase() throws Exception {
    holder(CHARGE);
    database.stop();
    Thread.sleep(PAST_THE_LEASE.toMillis());
    database.start();
  }

  private void exhaustThePools() throws Exception {
    for (Jvm node : alive()) {
      node.process.getOutputStream().write('\n');
      node.process.getOutputStream().flush();
      node.awaitLog(Pattern.compile("EXHAUSTED"));
    }
    long from = Instant.now().getEpochSecond();
    Thread.sleep(PAST_THE_LEASE.toMillis());
    assertThat(alive().stream().map(node -> node.lastSlotOf(CHARGE)))
        .as("runs go on")
        .anyMatch(slot -> slot >= from + 3);
  }

  /**
   * Waits until the job has caught up. The history is copied often, since it keeps only 100 runs.
   */
  private void catchUp(long slot) {
    Jvm.patiently()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(250))
        .until(
            () -> {
              RowCallbackHandler keep =
                  row ->
                      history.put(
                          row.getLong("run_number"),
                          new Recorded(row.getLong("slot") / 1_000, row.getString("outcome")));
              database
                  .sql()
                  .query(
                      "select r.* from punctual_job_run r join punctual_job_state j on j.id = r.job_id where j.name = 'Billing.charge' and r.outcome is not null",
                      keep);
              return history.containsValue(new Recorded(slot, "success"))
                  && BillingNode.bookings(database).stream().anyMatch(booked -> booked >= slot);
            });
  }

  /** Orders go on being taken, so the reminders are read between two looks at them. */
  private void assertEachOrderHasOneReminder(String product) {
    Supplier<List<String>> orders =
        () -> database.sql().queryForList("select id from purchase", String.class);
    List<String> earlier = orders.get();
    List<String> reminded =
        Jvm.patiently()
            .until(
                () -> database.sql().queryForList("select order_id from reminder", String.class),
                sent -> sent.containsAll(earlier));
    assertThat(reminded).hasSizeGreaterThan(100).doesNotHaveDuplicates().isSubsetOf(orders.get());
    System.out.printf("%s: each of %d orders has one reminder%n", product, earlier.size());
  }

  /** A slot whose own connection broke has failed, and has only its first chunks. */
  private void assertEachChunkIsDoneOnce(String product, List<Long> slots) {
    long last = slots.get(slots.size() - 1);
    Jvm.patiently()
        .until(
            () ->
                database.sql().queryForObject("select max(slot) from exported", Long.class) > last);
    List<Long> failed = failedSlotsOf("export");
    for (long slot : slots) {
      List<Integer> chunks =
          database
              .sql()
              .queryForList(
                  "select chunk from exported where slot = ? order by chunk", Integer.class, slot);
      assertThat(chunks)
          .as("the chunks of %d", slot)
          .isEqualTo(
              List.of(1, 2, 3, 4)
                  .subList(0, failed.contains(slot) ? Math.min(4, chunks.size()) : 4));
    }
    long resumed = all.stream().mapToLong(node -> node.slotsOf("RESUMING").size()).sum();
    assertThat(resumed).isPositive();
    assertThat(failed).hasSizeLessThan(slots.size() / 5);
    System.out.printf(
        "%s: %d exports went on from a checkpoint, and %d failed%n",
        product, resumed, failed.size());
  }

  /** A gap is stored as its reason, its first slot, its last and their number. */
  private List<Long> failedSlotsOf(String job) {
    String gaps =
        database
            .sql()
            .queryForObject(
                "select coalesce(gaps, '') from punctual_job_state where name = ?",
                String.class,
                job);
    return Pattern.compile("failed (\\d+)000 (\\d+)000")
        .matcher(gaps)
        .results()
        .flatMap(
            gap ->
                LongStream.rangeClosed(Long.parseLong(gap.group(1)), Long.parseLong(gap.group(2)))
                    .boxed())
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"PostgreSQL", "MariaDB"})
  @Timeout(900)
  void everySlotHasOneSuccessAndOnlyANodeThatWasStruckCausesARepeat(String product)
      throws Exception {
    database = product.equals("MariaDB") ? new MariaDb(data) : new Postgres(data);
    network = new FaultyProxy(database.url(), SEED);
    BillingNode.createTable(database);
    database.sql().execute("create table purchase (id varchar(36) not null)");
    database.sql().execute("create table reminder (order_id varchar(36) not null)");
    database.sql().execute("create table exported (slot bigint not null, chunk integer not null)");
    fillUpToThree();
    long first = Instant.now().getEpochSecond() + 1;
    List<Fault> faults =
        Arrays.asList(
            () -> killTheHolder(CHARGE),
            () -> killTheHolder(BOOK),
            () -> killTheHolder(EXPORT),
            () -> freezeTheHolder(CHARGE),
            () -> freezeTheHolder(BOOK),
            () -> freezeTheHolder(EXPORT),
            () -> spoilTheNetwork(FaultyProxy.Mode.LOSES_ANSWERS),
            () -> spoilTheNetwork(FaultyProxy.Mode.FALLS_SILENT),
            () -> spoilTheNetwork(FaultyProxy.Mode.SLOW),
            this::restartOneByOne,
            this::killAll,
            this::restartTheDatabase,
            this::exhaustThePools);
    Collections.shuffle(faults, random);
    for (Fault fault : faults) {
      Thread.sleep(random.nextInt(1_000));
      fault.strike();
      catchUp(Instant.now().getEpochSecond() + 1);
    }
    long last = Math.max(first + 100, Instant.now().getEpochSecond() + 1);
    catchUp(last);

    assertEachOrderHasOneReminder(product);

    List<Long> slots = LongStream.rangeClosed(first, last).boxed().toList();
    assertEachChunkIsDoneOnce(product, slots);
    List<Long> bodies = all.stream().flatMap(node -> node.slotsOf(CHARGE).stream()).toList();
    List<Long> repeated =
        slots.stream().filter(slot -> Collections.frequency(bodies, slot) > 1).toList();
    System.out.printf(
        "%s, seed %d: %d slots on %d processes; %d bodies ran twice, and %d runs were taken over%n",
        product,
        SEED,
        slots.size(),
        all.size(),
        repeated.size(),
        history.values().stream().filter(run -> run.outcome().equals("failure")).count());
    assertThat(
            history.values().stream()
                .filter(run -> run.outcome().equals("success"))
                .map(Recorded::slot))
        .filteredOn(slots::contains)
        .isEqualTo(slots);
    // A transaction whose own connection breaks is a failure, and the next slot leaves no time for
    // a retry.
    List<Long> booked = BillingNode.bookings(database);
    List<Long> failed = failedSlotsOf("Billing.book");
    assertThat(Stream.concat(booked.stream(), failed.stream()).sorted())
        .filteredOn(slots::contains)
        .isEqualTo(slots);
    assertThat(failed).hasSizeLessThan(slots.size() / 10);
    System.out.printf("%s: %d bookings failed, and are in stored gaps%n", product, failed.size());
    assertThat(all.stream().flatMap(node -> node.slotsOf(BOOK).stream()).filter(slots::contains))
        .as("bookings that began")
        .hasSizeGreaterThan(slots.size());
    assertThat(network.faults).hasPositiveValue();
    assertThat(bodies).containsAll(slots);
    assertThat(repeated).isNotEmpty().isSubsetOf(struck);
    assertThat(
            database.sql().queryForList("select error_message from punctual_job_run", String.class))
        .contains("? 東京 \uD83D\uDE00");
  }
}
