package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.util.Assert;

/** Tasks that run once, on one node with 16 threads. */
final class OneOffs {
  static final int MILLION = 1_000_000;

  private static final int CROWD = 20_000;
  private static final int PUTS_IN_A_TRANSACTION = 1_000;

  private final JdbcTemplate sql;
  private final OnDatabase.Node node;

  OneOffs(Contender contender, DataSource database) {
    this.sql = new JdbcTemplate(database);
    this.node = OnDatabase.start(contender, OnDatabase.poolOn(database), sql);
  }

  double[] amongAMillion() throws InterruptedException {
    node.fill(MILLION, Instant.now().plus(Duration.ofDays(3)));
    settle();
    double[] first = crowd("first");
    double[] second = crowd("second");
    return new double[] {
      first[0], second[0], second[1], latenessOfThosePutAhead(), fromCommitToStart()
    };
  }

  /** Does now what the server would otherwise do for the new rows during the measurement. */
  private void settle() {
    for (String table :
        sql.queryForList(
            "select tablename from pg_tables where schemaname = current_schema", String.class)) {
      sql.execute("vacuum analyze " + table);
    }
    sql.execute("checkpoint");
  }

  /**
   * Returns the milliseconds from the first start to the last, and the microseconds for each put.
   */
  private double[] crowd(String name) throws InterruptedException {
    Starts starts = new Starts(CROWD);
    Instant due = Instant.now().plusSeconds(14);
    double[] micros = new double[CROWD / PUTS_IN_A_TRANSACTION];
    for (int round = 0; round < micros.length; round++) {
      String prefix = name + "-" + round + "-";
      micros[round] =
          requireNonNull(
              node.transactions()
                  .execute(
                      status -> {
                        long startNanos = System.nanoTime();
                        for (int i = 0; i < PUTS_IN_A_TRANSACTION; i++) {
                          node.once(prefix + i, due);
                        }
                        return (System.nanoTime() - startNanos) / 1e3 / PUTS_IN_A_TRANSACTION;
                      }));
    }
    Assert.state(Instant.now().isBefore(due), "The tasks were not all stored before their time");
    double millis = starts.awaitMillis();
    SECONDS.sleep(2);
    return new double[] {millis, Probes.quantile(micros, 0.5)};
  }

  /** Returns the median in milliseconds, of tasks that are put 5 to 10 s before their time. */
  private double latenessOfThosePutAhead() throws InterruptedException {
    BlockingQueue<Double> lateMillis = new LinkedBlockingQueue<>();
    node.onEachOneOff(due -> lateMillis.add(Duration.between(due, Instant.now()).toNanos() / 1e6));
    Dice dice = new Dice(1);
    double[] all = new double[100];
    for (int i = 0; i < all.length; i++) {
      node.once(
          "ahead-" + i,
          Instant.now().plusMillis(5_000 + dice.below(5_000)).truncatedTo(ChronoUnit.MILLIS));
    }
    for (int i = 0; i < all.length; i++) {
      all[i] = lateMillis.take();
    }
    return Probes.quantile(all, 0.5);
  }

  /** Returns the median in milliseconds, counted from just before the commit. */
  private double fromCommitToStart() throws InterruptedException {
    BlockingQueue<Long> startNanos = new LinkedBlockingQueue<>();
    node.onEachOneOff(due -> startNanos.add(System.nanoTime()));
    Dice dice = new Dice(2);
    double[] millis = new double[15];
    for (int i = 0; i < millis.length; i++) {
      Thread.sleep(dice.below(300));
      String key = "now-" + i;
      long commitNanos =
          requireNonNull(
              node.transactions()
                  .execute(
                      status -> {
                        node.once(key, Instant.now());
                        return System.nanoTime();
                      }));
      millis[i] = (startNanos.take() - commitNanos) / 1e6;
    }
    return Probes.quantile(millis, 0.5);
  }

  /** Returns the microseconds for each run, and the megabytes of the tables before and after. */
  double[] runAMillion() throws InterruptedException {
    Starts starts = new Starts(MILLION);
    Instant due = Instant.now().plusSeconds(60);
    node.fill(MILLION, due);
    settle();
    double before = megabytes();
    Assert.state(Instant.now().isBefore(due), "The tasks were not all stored before their time");
    double millis = starts.awaitMillis();
    SECONDS.sleep(2);
    return new double[] {millis * 1e3 / MILLION, before, megabytes()};
  }

  private double megabytes() {
    return requireNonNull(
            sql.queryForObject(
                "select sum(pg_total_relation_size(tablename::text)) from pg_tables where schemaname = current_schema",
                Long.class))
        / 1e6;
  }

  /** The starts of so many tasks. */
  private final class Starts {
    private final AtomicInteger started = new AtomicInteger();
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile long firstNanos;
    private volatile long lastNanos;

    Starts(int tasks) {
      node.onEachOneOff(
          due -> {
            int number = started.incrementAndGet();
            if (number == 1) {
              firstNanos = System.nanoTime();
            } else if (number == tasks) {
              lastNanos = System.nanoTime();
              ended.countDown();
            }
          });
    }

    double awaitMillis() throws InterruptedException {
      ended.await();
      return (lastNanos - firstNanos) / 1e6;
    }
  }
}
