package dev.punctual.spring.internal.cluster.common;

import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.support.Failures;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientException;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Tells a store that is away, and will come back, from one that can never work as it is set up. */
public final class StoreFailures {
  /** The SQL state of a write that is refused because the session can only read. */
  public static final String READ_ONLY = "25006";

  /**
   * No connection, a rollback, no resources, a server that is starting or stopping, or a timeout.
   */
  private static final Pattern PASSING_STATE = Pattern.compile("(08|40|53|57|HYT).*");

  /** PostgreSQL's states for a prepared statement that another session has, or lacks. */
  private static final Set<String> LOST_STATEMENT = Set.of("42P05", "26000");

  private StoreFailures() {}

  /**
   * Tells whether a database has answered, and said no. Nothing else is proof: each other store has
   * its own exceptions for being down.
   */
  public static boolean isRefusal(Throwable failure) {
    return Failures.chainOf(failure).anyMatch(SQLException.class::isInstance)
        && Failures.chainOf(failure).noneMatch(StoreFailures::passes);
  }

  /** Says in one line why a call failed, with the remedy if the cause is a known one. */
  public static String describe(Throwable failure) {
    boolean pooled =
        Failures.chainOf(failure)
            .anyMatch(
                each ->
                    each instanceof SQLException sql
                        && LOST_STATEMENT.contains(String.valueOf(sql.getSQLState())));
    return Failures.rootOf(failure)
        + (pooled ? ". Behind PgBouncer, add prepareThreshold=0 to the JDBC URL" : "");
  }

  /** Returns the error that stops start-up, with the remedy for a database's refusal. */
  public static SetUpException advise(Throwable refusal, String remedy) {
    List<String> states =
        Failures.chainOf(refusal)
            .map(each -> each instanceof SQLException sql ? String.valueOf(sql.getSQLState()) : "")
            .toList();
    if (states.contains(READ_ONLY)) {
      return new SetUpException(
          "Clustered jobs write to their database, but the DataSource is read-only. Declare one that can write, and mark it with @PunctualDataSource",
          refusal);
    }
    return new SetUpException(
        states.stream().anyMatch(state -> state.startsWith("28"))
            ? "The database of the clustered jobs refuses the login. Check spring.datasource.username and password"
            : remedy,
        refusal);
  }

  private static boolean passes(Throwable failure) {
    return failure instanceof IOException
        || failure instanceof InterruptedException
        || failure instanceof SQLTransientException
        || failure instanceof SQLRecoverableException
        || failure instanceof SQLNonTransientConnectionException
        || (failure instanceof SQLException sql
            && PASSING_STATE.matcher(String.valueOf(sql.getSQLState())).matches());
  }
}
