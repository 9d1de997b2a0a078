package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** PostgreSQL is replaced by a copy of itself that lacks its last seconds. */
@Timeout(300)
class FailoverMatrix {
  private static final JobSchedule YEARLY = JobSchedule.cron("0 0 0 1 7 *");

  @Test
  void eachNodeSaysSoAndFollowsTheCopy(@TempDir Path data) throws Exception {
    List<String> runs = new CopyOnWriteArrayList<>();
    try (Postgres database = new Postgres(data);
        HikariDataSource firstPool = Pools.hikari(database.url());
        HikariDataSource secondPool = Pools.hikari(database.url());
        Node first = new Node(firstPool, null, true);
        Node second = new Node(secondPool, null, true)) {
      List<Node> nodes = List.of(first, second);
      nodes.forEach(node -> node.add("durable", "0 0 0 1 7 *", () -> runs.add("job")));
      JobFamily family =
          nodes.stream().map(node -> node.jobs.family("capped", runs::add)).toList().get(0);
      family.put("removed", YEARLY);
      first.jobs.pause("capped");
      family.put("owed", JobSchedule.at(Instant.now()));
      Callable<?> failOver = database.copy();

      first.jobs.resume("capped");
      first.jobs.pause("durable:only");
      family.put("put", YEARLY);
      family.remove("removed");
      Jvm.patiently()
          .until(
              () ->
                  second.jobs.get("durable:only").paused() && family.keys().equals(Set.of("put")));
      failOver.call();

      Jvm.patiently()
          .until(
              () ->
                  nodes.stream()
                      .allMatch(
                          node ->
                              node.wentBackAt() != null
                                  && !node.jobs.get("durable:only").paused()));
      assertThat(family.keys()).containsExactly("owed", "removed");
      second.jobs.resume("capped");
      Jvm.patiently().until(() -> runs.equals(List.of("owed", "owed")));
    }
  }
}
