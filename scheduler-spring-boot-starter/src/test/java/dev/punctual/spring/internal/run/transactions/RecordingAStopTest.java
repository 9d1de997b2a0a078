package dev.punctual.spring.internal.run.transactions;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Outage;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

class RecordingAStopTest {
  @EnableTransactionManagement
  static class Transactions {}

  public static class Journal {
    @Autowired private JdbcTemplate sql;

    @Transactional
    public void record(String entry, Runnable beforeCommit) {
      sql.update("insert into journal values (?)", entry);
      beforeCommit.run();
    }
  }

  static class Export {
    @Autowired private Journal journal;
    @Autowired private VirtualTime time;

    @Scheduled(fixedDelay = 3_600_000)
    void run() {
      try {
        journal.record("half way", () -> time.advance(Duration.ofMinutes(2)));
      } catch (RuntimeException stopped) {
        journal.record("timed out", NOTHING);
      }
    }
  }

  @Test
  void aJobRecordsItsTimeoutThroughTheMethodThatWasRecordingItsProgress() {
    VirtualTime time = Apps.midnight();
    JdbcTemplate sql = new Outage().sql();
    sql.execute("create table journal (entry varchar(20))");
    Apps.on(time, "punctual.jobs.export.run.timeout=1m")
        .withBean(JdbcTemplate.class, () -> sql)
        .withBean(
            PlatformTransactionManager.class,
            () -> new DataSourceTransactionManager(sql.getDataSource()))
        .withUserConfiguration(Transactions.class, Journal.class, Export.class)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(1));
              assertThat(sql.queryForList("select entry from journal", String.class))
                  .containsExactly("timed out");
            });
  }
}
