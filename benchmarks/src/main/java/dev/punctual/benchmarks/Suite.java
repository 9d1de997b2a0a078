package dev.punctual.benchmarks;

import static dev.punctual.benchmarks.Contender.FLOOR;
import static dev.punctual.benchmarks.Contender.FORK_JOIN;
import static dev.punctual.benchmarks.Contender.KAFKA;
import static dev.punctual.benchmarks.Contender.NETTY_EXECUTOR;
import static dev.punctual.benchmarks.Contender.NETTY_WHEEL;
import static dev.punctual.benchmarks.Contender.PUNCTUAL;
import static dev.punctual.benchmarks.Contender.SPRING;
import static dev.punctual.benchmarks.Contender.SPRING_16;
import static dev.punctual.benchmarks.Contender.STARTER;
import static dev.punctual.benchmarks.Contender.STPE;
import static dev.punctual.benchmarks.Workload.harness;
import static dev.punctual.benchmarks.Workload.jmh;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs the workloads, and writes {@code results.md} and {@code churn.svg}. */
public final class Suite {
  private static final List<Contender> ALL =
      List.of(PUNCTUAL, STPE, FORK_JOIN, NETTY_EXECUTOR, NETTY_WHEEL, KAFKA);
  private static final List<Contender> WITH_FLOOR =
      Stream.concat(ALL.stream(), Stream.of(FLOOR)).toList();
  private static final List<Contender> WITH_JDK = List.of(PUNCTUAL, STPE);
  private static final List<Contender> IN_BOOT = List.of(STARTER, SPRING, SPRING_16);
  private static final List<Contender> ON_DATABASE =
      System.getProperty(OnDatabase.URL_PROPERTY, "").isEmpty()
          ? List.of()
          : List.of(Contender.DURABLE, Contender.DB_SCHEDULER, Contender.DB_SCHEDULER_LOCKING);
  private static final List<Contender> EXECUTORS =
      List.of(PUNCTUAL, STPE, FORK_JOIN, NETTY_EXECUTOR);

  private static final List<Workload> WORKLOADS =
      List.of(
          jmh("churn-1k", "Churn, 1,000 pending, 1 thread (ns)", "churn", 1_000, 1, WITH_FLOOR),
          jmh(
              "churn-1m",
              "Churn, 1,000,000 pending, 1 thread (ns)",
              "churn",
              1_000_000,
              1,
              WITH_FLOOR),
          jmh("churn-1k-2", "Churn, 1,000 pending, 2 threads (ns)", "churn", 1_000, 2, WITH_FLOOR),
          jmh(
              "churn-1m-2",
              "Churn, 1,000,000 pending, 2 threads (ns)",
              "churn",
              1_000_000,
              2,
              WITH_FLOOR),
          jmh("tight", "The same in a heap of 2 GB (ns)", "churn", 1_000_000, 2, 2, ALL),
          jmh("tight-1", "The same in that heap on 1 thread (ns)", "churn", 1_000_000, 1, 2, ALL),
          crowd("crowd-16", "16 threads"),
          crowd("crowd-200", "200 threads"),
          crowd("crowd-2000", "2,000 threads"),
          crowd("crowd-virtual", "10,000 virtual threads"),
          jmh(
              "scale-100k",
              "Churn on 1 thread, 100,000 pending (ns)",
              "churn",
              100_000,
              1,
              List.of(PUNCTUAL, STPE, FLOOR)),
          jmh(
              "scale-10m",
              "The same on 1 thread, 10,000,000 pending (ns)",
              "churn",
              10_000_000,
              1,
              List.of(PUNCTUAL, STPE, FLOOR)),
          jmh(
              "random",
              "Cancel in random order, 1,000,000 pending (ns)",
              "random",
              1_000_000,
              1,
              WITH_FLOOR),
          jmh(
              "push-back",
              "Push a timeout back at random, 1,000,000 pending (ns)",
              "pushBack",
              1_000_000,
              1,
              ALL),
          jmh("elsewhere", "Cancel from another thread (ns)", "elsewhere", 1_000, 1, ALL),
          jmh("empty", "Schedule and cancel on an empty queue (ns)", "empty", 0, 1, ALL),
          jmh("execute-1k", "`execute` in bursts of 1,024 (ns)", "execute", 1_024, 1, EXECUTORS),
          jmh(
              "execute",
              "The same in bursts of 524,288 (ns)",
              "execute",
              Throughput.BATCH,
              1,
              EXECUTORS),
          harness("fire", ALL, "A million fire over a second (CPU ns each)"),
          harness(
              "lateness",
              ALL,
              "Lateness at 1,000 timers/s, median (µs)",
              "The same, 99th percentile (µs)",
              "The same, in the quietest of 8 seconds (µs)",
              "The same, CPU per timer (µs)"),
          harness("dense", ALL, "Lateness at 100,000 timers/s, median (µs)"),
          harness(
              "memory",
              ALL,
              "Heap per pending timer (bytes)",
              "Heap per survivor of cancelling 99% (bytes)"),
          harness(
              "cascade",
              WITH_JDK,
              "Worst lateness of a 1 ms ticker as a million cascade (ms)",
              "The same, just before, with nothing to cascade (ms)"),
          harness(
              "slot", IN_BOOT, "200 tasks of 20 ms on one cron slot: until the last starts (ms)"),
          harness(
              "behind",
              IN_BOOT,
              "A quick task behind eight slow ones: lateness the first time (ms)",
              "The same, the second time (ms)"),
          harness(
              "backlog",
              IN_BOOT,
              "A 100 ms job beside 100 jobs of 20 ms a second: runs of 50 that are still due"),
          jmh("starter", "Schedule and cancel, 100,000 pending (ns)", "churn", 100_000, 1, IN_BOOT),
          harness("starter-memory", IN_BOOT, "Heap per pending task (bytes)"),
          harness("repeating", IN_BOOT, "10,000 tasks every 100 ms (CPU ns per run)"),
          harness(
              "methods",
              IN_BOOT,
              "20,000 `@Scheduled` crons of every second (CPU ns per run)",
              "The same, allocated (bytes per run)"),
          harness(
              "neighbour",
              IN_BOOT,
              "Lateness beside a slow job, median (ms)",
              "The same, worst (ms)"),
          harness(
              "durable",
              ON_DATABASE,
              "Lateness of recurring jobs, median (ms)",
              "Statements a minute when idle",
              "1,000 jobs on one slot: until the last starts (ms)",
              "The same, statements per run",
              "10,000 jobs on one slot: until the last starts (ms)",
              "The same, statements per run"),
          harness(
              "one-offs",
              ON_DATABASE.stream().filter(each -> each != Contender.DB_SCHEDULER).toList(),
              "20,000 one-offs due at once among a million: first start to last (ms)",
              "The same again, in the same JVM",
              "Adding a one-off in an open transaction (µs)",
              "Lateness of one-offs that were added 5 to 10 s ahead, median (ms)",
              "A one-off for now, from its commit to its start, median (ms)"),
          harness(
              "million",
              ON_DATABASE.stream().filter(each -> each != Contender.DB_SCHEDULER).toList(),
              "A million one-offs due at once, for each (µs)",
              "The size of the tables before (MB)",
              "The same after"),
          harness(
              "durable-costs",
              ON_DATABASE.stream().filter(Contender::isPunctual).toList(),
              "Start-up of a node in a warm JVM, with an empty store (ms)",
              "The same, with a million members waiting",
              "The heap of a node, with an empty store (MB)",
              "The same, with a million members waiting",
              "A transaction of one insert, in a local job (µs)",
              "The same in a durable job, with its check (µs)"),
          harness(
              "durable-limits",
              ON_DATABASE.stream().filter(Contender::isPunctual).toList(),
              "A cap of 5 on runs of 200 ms, one node (runs a second, of 25)",
              "The same on three nodes",
              "An exclusive group of runs of 40 ms, one node (runs a second, of 25)",
              "The same on two nodes"));

  private Suite() {}

  private static Workload crowd(String id, String who) {
    return harness(
        id,
        ALL,
        who + " schedule and cancel flat out (ns)",
        "Beside them, a 10 ms ticker's lateness, 99th percentile (ms)",
        "The longest that one of them takes for 256 pairs (ms)");
  }

  /** Takes the output folder, regular expressions for workloads and contenders, and the forks. */
  public static void main(String[] arguments) throws Exception {
    if (Runtime.version().feature() < 25) {
      throw new IllegalStateException(
          "The benchmarks need Java 25, not " + Runtime.version() + "; point JAVA_HOME at one");
    }
    long start = System.nanoTime();
    List<Report.Row> rows = new ArrayList<>();
    for (Workload workload :
        WORKLOADS.stream().filter(each -> each.id().matches(arguments[1])).toList()) {
      List<Report.Row> own =
          workload.rows().stream()
              .map(title -> new Report.Row(workload.id(), title, new EnumMap<>(Contender.class)))
              .toList();
      // The forks take turns, so that a noisy minute does not fall on one contender alone.
      for (Contender contender :
          Collections.nCopies(Integer.parseInt(arguments[3]), workload.contenders()).stream()
              .flatMap(List::stream)
              .filter(each -> each.name().matches(arguments[2]))
              .toList()) {
        double[] figures = workload.measurement().take(contender);
        IntStream.range(0, figures.length).forEach(i -> own.get(i).add(contender, figures[i]));
        System.out.printf(
            "[%4d s] %-11s %-15s %s%n",
            NANOSECONDS.toSeconds(System.nanoTime() - start),
            workload.id(),
            contender,
            Arrays.stream(figures).mapToObj(Report::format).toList());
      }
      rows.addAll(own);
    }
    String tables =
        Stream.of(IN_BOOT, ON_DATABASE, WITH_FLOOR)
            .filter(
                columns ->
                    !columns.isEmpty()
                        && rows.stream().anyMatch(row -> row.forks().containsKey(columns.get(0))))
            .map(columns -> Report.table(rows, columns))
            .collect(Collectors.joining("\n"));
    Path folder = Path.of(arguments[0]);
    Files.writeString(folder.resolve("results.md"), tables);
    Files.writeString(
        folder.resolve("churn.svg"),
        Chart.of(rows.stream().filter(row -> row.workload().startsWith("churn")).toList()));
    System.out.println("\n" + tables + "\nWrote results.md and churn.svg to " + folder);
  }
}
