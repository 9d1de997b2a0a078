package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Three processes share an every-second cron on PostgreSQL, through a killed node and a restart.
 */
@Isolated // It counts lost slots, which the processes of other checks would cause.
class ClusterCheck {
  private static final Pattern RUN = Pattern.compile("Sending the newsletter of (\\S+Z)");
  private static final Pattern END =
      Pattern.compile("(?m)^(\\S+) .*Sent the newsletter of (\\S+Z)");
  private static final int LEASE_SECONDS = 5;

  /** For the slot in which an outage ends, and for Hikari, which waits up to 5 s to reconnect. */
  private static final int RECOVERY_SECONDS = 6;

  private final List<Shop> nodes = new ArrayList<>();

  private static Stream<Long> slotsOf(Shop node) {
    return RUN.matcher(node.log())
        .results()
        .map(run -> Instant.parse(run.group(1)).getEpochSecond());
  }

  private static long now() {
    return Instant.now().getEpochSecond();
  }

  private List<Long> slots() {
    return nodes.stream().flatMap(ClusterCheck::slotsOf).sorted().toList();
  }

  private void awaitSlots(int more) {
    long until = now() + more;
    Shop.patiently().until(() -> slots().stream().anyMatch(slot -> slot >= until));
  }

  /**
   * A slot is rightly skipped if an earlier run, or the release of its lock, was still going on.
   */
  private boolean fellIntoARun(long slot) {
    Instant almostDue = Instant.ofEpochSecond(slot).minusMillis(200);
    return nodes.stream()
        .flatMap(node -> END.matcher(node.log()).results())
        .anyMatch(
            end ->
                Instant.parse(end.group(2)).isBefore(almostDue)
                    && OffsetDateTime.parse(end.group(1)).toInstant().isAfter(almostDue));
  }

  /** A run lasts only 300 ms, so its node is frozen first, to see that it still holds the lock. */
  private long killTheLockHolder(Postgres postgres) throws Exception {
    while (true) {
      Shop holder = nextToRun();
      holder.signal("STOP");
      long slot = slotsOf(holder).reduce(0L, Math::max);
      String heldSinceThatSlot =
          "select count(*) > 0 from shedlock where name ~ 'Newsletter.send:[0-9a-f]+$' and extract(epoch from locked_at) < ? and extract(epoch from lock_until) > ?";
      if (postgres
          .sql()
          .queryForObject(heldSinceThatSlot, Boolean.class, slot + 1, slot + LEASE_SECONDS - 1)) {
        holder.close();
        return slot;
      }
      holder.signal("CONT");
    }
  }

  private Shop nextToRun() {
    long slot = now() + 2;
    return Shop.patiently()
        .pollInterval(Duration.ofMillis(10))
        .until(
            () ->
                nodes.stream().filter(node -> slotsOf(node).anyMatch(run -> run >= slot)).findAny(),
            Optional::isPresent)
        .orElseThrow();
  }

  @Test
  @Timeout(600)
  void noSlotRunsTwiceAndNoneIsLostOutsideTheOutages(@TempDir Path data, @TempDir Path logs)
      throws Exception {
    try (Postgres postgres = new Postgres(data)) {
      for (int i = 0; i < 3; i++) {
        nodes.add(
            new Shop(
                logs.resolve("node" + i),
                "spring.profiles.active=cluster",
                "spring.datasource.url=" + postgres.url()));
      }
      nodes.forEach(Shop::url);
      long first = now() + 1;
      awaitSlots(25);
      long killed = killTheLockHolder(postgres);
      awaitSlots(25);
      long stopped = now();
      postgres.stop();
      Shop.patiently().until(() -> now() > stopped + 4);
      postgres.start();
      long restarted = now();
      awaitSlots(25);

      List<Long> slots = slots();
      List<Long> lost =
          LongStream.range(first, slots.get(slots.size() - 1))
              .filter(slot -> !slots.contains(slot))
              .boxed()
              .toList();
      System.out.printf(
          "%d slots ran, by node %s; killed at %d, database down from %d to %d; lost %s%n",
          slots.size(),
          nodes.stream().map(node -> slotsOf(node).count()).toList(),
          killed - first,
          stopped - first,
          restarted - first,
          lost.stream().map(slot -> slot - first).toList());
      assertThat(slots).hasSizeGreaterThan(60).doesNotHaveDuplicates();
      assertThat(lost)
          .as("the dead node's lock was respected")
          .contains(killed + 1)
          .allMatch(
              slot ->
                  (slot > killed && slot <= killed + LEASE_SECONDS + 1)
                      || (slot >= stopped && slot <= restarted + RECOVERY_SECONDS)
                      || fellIntoARun(slot));
      assertThat(nodes.stream().filter(node -> node.process.isAlive()))
          .hasSize(2)
          .allMatch(node -> node.log().contains("its lock store failed"));
    } finally {
      nodes.forEach(Shop::close);
    }
  }
}
