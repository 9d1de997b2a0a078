package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.Instant;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** What a node pays for a million stored members that wait, and for the check before a commit. */
final class MillionMembers {
  private final DataSource database;
  private final JdbcTemplate sql;

  MillionMembers(DataSource database) {
    this.database = database;
    this.sql = new JdbcTemplate(database);
  }

  double[] measure() throws InterruptedException {
    DurableNode first = new DurableNode(OnDatabase.poolOn(database), sql);
    double[] small = first.microsPerSmallTransaction();
    first.close();
    double[] empty = startNode();
    DurableNode filler = new DurableNode(OnDatabase.poolOn(database), sql);
    filler.fill(OneOffs.MILLION, Instant.now().plus(Duration.ofDays(3)));
    filler.close();
    double[] full = startNode();
    return new double[] {empty[0], full[0], empty[1], full[1], small[0], small[1]};
  }

  /** Returns the milliseconds until a further node has started, and the megabytes that it holds. */
  private double[] startNode() throws InterruptedException {
    long heapBefore = Probes.liveHeapBytes();
    long startNanos = System.nanoTime();
    DurableNode node = new DurableNode(OnDatabase.poolOn(database), sql);
    double millis = (System.nanoTime() - startNanos) / 1e6;
    SECONDS.sleep(5);
    double megabytes = (Probes.liveHeapBytes() - heapBefore) / 1e6;
    node.close();
    return new double[] {millis, megabytes};
  }
}
