package dev.punctual.spring.internal.cluster.database;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.DatabaseDriver;

/** What differs between the databases of durable jobs. */
enum Dialect {
  H2("h2", "cast(extract(epoch from current_timestamp) * 1000 as bigint)", null),
  /**
   * A stricter level of isolation would refuse a write because of a neighbour's. A plan that was
   * made while a table was small would read all of it, or all of its index for a join. And the
   * server ends the transaction of a node that falls silent.
   */
  POSTGRESQL(
      "postgresql",
      "cast(floor(extract(epoch from clock_timestamp()) * 1000) as bigint)",
      "set transaction isolation level read committed; set local enable_seqscan = off;"
          + " set local enable_hashjoin = off; set local enable_mergejoin = off; set local jit = off;"
          + " set local idle_in_transaction_session_timeout = '"
          + Dialect.LONGEST_SILENCE_SECONDS
          + "s'"),
  MYSQL("mysql", "timestampdiff(microsecond, '1970-01-01', utc_timestamp(3)) div 1000", null);

  /** For how long one of Punctual's own transactions may be idle before the server ends it. */
  static final int LONGEST_SILENCE_SECONDS = 15;

  /** Ends the names of its scripts. */
  final String script;

  /** Gives the database's time, in milliseconds since 1970. */
  final String now;

  /** Begins each of Punctual's transactions. It must change nothing that outlasts one. */
  final @Nullable String preamble;

  Dialect(String script, String now, @Nullable String preamble) {
    this.script = script;
    this.now = now;
    this.preamble = preamble;
  }

  /** Ends a query so that it gives only its first rows. Some modes of H2 know no LIMIT. */
  String firstRows(int rows) {
    return this == H2 ? " fetch first " + rows + " rows only" : " limit " + rows;
  }

  /** Ends a query so that it gives some rows after its first ones. */
  String rowsAfter(long skipped, int rows) {
    return this == H2
        ? " offset " + skipped + " rows" + firstRows(rows)
        : firstRows(rows) + " offset " + skipped;
  }

  /** Returns null for any other database. */
  static @Nullable Dialect of(String product) {
    return switch (DatabaseDriver.fromProductName(product)) {
      case H2 -> H2;
      case POSTGRESQL -> POSTGRESQL;
      case MARIADB, MYSQL -> MYSQL;
      default -> null;
    };
  }
}
