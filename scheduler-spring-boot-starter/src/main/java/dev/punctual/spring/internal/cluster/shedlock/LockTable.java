package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.database.Schema;
import dev.punctual.spring.internal.model.settings.SetUpException;
import java.sql.ResultSetMetaData;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.Year;
import java.time.ZoneOffset;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.ResultSetExtractor;

/** The table {@code shedlock} in the application's database. Each method waits for the database. */
final class LockTable {
  private static final String NAME = "shedlock";

  /** The length of 2030-01-01 00:00:00. MySQL's driver tells a fraction only by a greater one. */
  private static final int WHOLE_SECONDS = 19;

  private final Schema schema;
  private final JdbcTemplate jdbc;

  LockTable(Schema schema, DataSource source) {
    this.schema = schema;
    this.jdbc = new JdbcTemplate(source);
  }

  boolean exists() {
    return schema.hasTable(NAME);
  }

  /** Makes the table where that is allowed, and stops start-up if it is missing or unfit. */
  void require() {
    schema.requireTable(NAME, "shedlock");
    requireExactTimes();
  }

  /** Tells whether a provider of the application's keeps a lock in the usual table. */
  boolean hasLock(String name) {
    try {
      return !jdbc.queryForList("select name from shedlock where name = ?", name).isEmpty();
    } catch (RuntimeException elsewhere) {
      return false;
    }
  }

  /**
   * On MariaDB and MySQL, a {@code timestamp} has whole seconds unless it is told otherwise. It is
   * also read in the session's zone, and so cannot hold the UTC times of an hour that the zone
   * skips.
   */
  void requireExactTimes() {
    if (!schema.isMySql()) {
      return;
    }
    ResultSetExtractor<Optional<String>> faultOf =
        result -> {
          ResultSetMetaData column = result.getMetaData();
          if (column.getPrecision(1) <= WHOLE_SECONDS) {
            return Optional.of("keeps whole seconds, so locks would end too soon");
          }
          result.next();
          return column.getColumnTypeName(1).equalsIgnoreCase("timestamp") && result.getBoolean(2)
              ? Optional.of(
                  "has timestamp columns in a zone with summer time, so no lock could end in the hour that is skipped")
              : Optional.empty();
        };
    String sql =
        "select lock_until, (unix_timestamp('%1$d-07-01') - unix_timestamp('%1$d-01-01')) %% 86400 <> 0 from (select 1) one left join shedlock on 1 = 0"
            .formatted(Year.now(ZoneOffset.UTC).getValue());
    Optional<String> fault = requireNonNull(jdbc.query(sql, faultOf));
    if (fault.isPresent()) {
      throw new SetUpException(
          "The table shedlock "
              + fault.get()
              + ". Run: alter table shedlock modify lock_until datetime(3) not null, modify locked_at datetime(3) not null");
    }
  }

  /** Deletes the locks whose names start with a prefix, and that ended before a time. */
  void deleteExpired(String prefix, Instant before) {
    jdbc.update(
        "delete from shedlock where name like ? and lock_until < ?",
        prefix + "%",
        Timestamp.from(before));
  }
}
