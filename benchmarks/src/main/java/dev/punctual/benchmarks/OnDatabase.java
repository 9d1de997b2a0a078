package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/** Jobs on PostgreSQL. Each measurement has a schema of its own, and drops it again. */
final class OnDatabase {
  static final String URL_PROPERTY = "database";

  private static final int PENDING = 100;
  private static final int IDLE_SECONDS = 10;

  /** One node with 16 threads. */
  interface Node {
    /** Adds a job whose first run is about now. It tells its listener of each slot. */
    void every(String name, Duration period, Consumer<Instant> listener);

    /** Adds a job of every day, at an instant's time. */
    void daily(String name, Instant first, Runnable task);

    /** Adds a task that runs once, in the transaction that is open if there is one. */
    void once(String key, Instant time);

    /** Sets what those tasks do. It is given the time that each was due. */
    void onEachOneOff(Consumer<Instant> listener);

    /** Stores many such tasks at once by SQL, as {@link #once} would have. */
    void fill(int count, Instant time);

    /** Returns transactions that {@link #once} joins. */
    TransactionTemplate transactions();

    /** Tells how many jobs are in the database with their next run after an instant. */
    long countDueAfter(Instant instant);
  }

  private final LongAdder statements = new LongAdder();
  private final Node node;

  private OnDatabase(Contender contender, DataSource database) {
    node =
        start(contender, poolOn(counted(DataSource.class, database)), new JdbcTemplate(database));
  }

  static Node start(Contender contender, DataSource pool, JdbcTemplate sql) {
    return contender.isPunctual()
        ? new DurableNode(pool, sql)
        : new DbSchedulerNode(pool, sql, contender == Contender.DB_SCHEDULER_LOCKING);
  }

  static DataSource poolOn(DataSource database) {
    HikariDataSource pool = new HikariDataSource();
    pool.setDataSource(database);
    return pool;
  }

  static double[] measureOneOffs(Contender contender) throws InterruptedException {
    return inOwnSchema(database -> new OneOffs(contender, database).amongAMillion());
  }

  static double[] measureMillion(Contender contender) throws InterruptedException {
    return inOwnSchema(database -> new OneOffs(contender, database).runAMillion());
  }

  static double[] measure(Contender contender) throws InterruptedException {
    return inOwnSchema(database -> new OnDatabase(contender, database).beside());
  }

  static double[] measureCosts() throws InterruptedException {
    return inOwnSchema(database -> new MillionMembers(database).measure());
  }

  static double[] measureLimits() throws InterruptedException {
    return inOwnSchema(database -> new Limits(database).measure());
  }

  private interface Measurement {
    double[] take(DataSource database) throws InterruptedException;
  }

  private static double[] inOwnSchema(Measurement measurement) throws InterruptedException {
    String schema = "benchmark_" + ProcessHandle.current().pid();
    PGSimpleDataSource database = new PGSimpleDataSource();
    database.setUrl(System.getProperty(URL_PROPERTY));
    database.setCurrentSchema(schema);
    new JdbcTemplate(database).execute("create schema " + schema);
    try {
      return measurement.take(database);
    } finally {
      new JdbcTemplate(database).execute("drop schema " + schema + " cascade");
    }
  }

  private double[] beside() throws InterruptedException {
    oneSlot("warm-up", PENDING);
    SECONDS.sleep(3);
    long before = statements.sum();
    SECONDS.sleep(IDLE_SECONDS);
    double idle = (statements.sum() - before) * 60.0 / IDLE_SECONDS;
    double[] thousand = oneSlot("thousand", 1_000);
    double[] tenThousand = oneSlot("ten-thousand", 10_000);
    return new double[] {
      lateness(), idle, thousand[0], thousand[1], tenThousand[0], tenThousand[1]
    };
  }

  /** The median in milliseconds, of 40 jobs whose periods differ so that their phases do. */
  private double lateness() throws InterruptedException {
    Dice dice = new Dice(1);
    Instant from = Instant.now().plusSeconds(2);
    Queue<Double> lateMillis = new ConcurrentLinkedQueue<>();
    for (int i = 0; i < 40; i++) {
      node.every(
          "rate-" + i,
          Duration.ofMillis(2_000 + dice.below(1_000)),
          slot -> {
            if (slot.isAfter(from)) {
              lateMillis.add(Duration.between(slot, Instant.now()).toNanos() / 1e6);
            }
          });
    }
    SECONDS.sleep(12);
    return Probes.quantile(lateMillis.stream().mapToDouble(late -> late).toArray(), 0.5);
  }

  /**
   * Returns the milliseconds from the slot until the last job starts, and the statements per run.
   */
  private double[] oneSlot(String name, int jobs) throws InterruptedException {
    Instant slot = Instant.now().plusMillis(8_000 + jobs).truncatedTo(ChronoUnit.SECONDS);
    long earlier = node.countDueAfter(slot);
    CountDownLatch started = new CountDownLatch(jobs);
    IntStream.range(0, jobs)
        .parallel()
        .forEach(i -> node.daily(name + "-" + i, slot, started::countDown));
    awaitDueAfter(slot.minusMillis(1), earlier + jobs);
    Assert.state(Instant.now().isBefore(slot), "The jobs were not all stored before their slot");
    Thread.sleep(Math.max(0, Duration.between(Instant.now(), slot).toMillis() - 20));
    long before = statements.sum();
    started.await();
    double millis = Duration.between(slot, Instant.now()).toNanos() / 1e6;
    awaitDueAfter(slot, earlier + jobs);
    return new double[] {millis, (statements.sum() - before) / (double) jobs};
  }

  private void awaitDueAfter(Instant instant, long jobs) throws InterruptedException {
    while (node.countDueAfter(instant) < jobs) {
      Thread.sleep(100);
    }
  }

  /** Counts each statement that is made, but no commit and no check of a connection. */
  private <T> T counted(Class<T> type, T target) {
    ProxyFactory proxy =
        new ProxyFactory(
            type,
            (MethodInterceptor)
                call -> {
                  Object result = call.proceed();
                  if (result instanceof Statement) {
                    statements.increment();
                  }
                  return result instanceof Connection connection
                      ? counted(Connection.class, connection)
                      : result;
                });
    proxy.setTarget(target);
    return type.cast(proxy.getProxy());
  }
}
