package dev.punctual.spring.cluster;

import dev.punctual.spring.settings.SetUpException;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientException;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells a store that is away, and will come back, from one that can never work as it is set up. */
public final class StoreFailures {
  /** The SQL state of a write that is refused because the session can only read. */
  public static final String READ_ONLY = "25006";

  /**
   * No connection, a rollback, no resources, a server that is starting or stopping, or a timeout.
   */
  private static final Pattern PASSING_STATE = Pattern.compile("(08|40|53|57|HYT).*");

  private static final int MOST_CAUSES = 16;

  private StoreFailures() {}

  /**
   * Tells whether a database has answered, and said no. Nothing else is proof: each other store has
   * its own exceptions for being down.
   */
  public static boolean isRefusal(Throwable failure) {
    return chainOf(failure).anyMatch(SQLException.class::isInstance)
        && chainOf(failure).noneMatch(StoreFailures::passes);
  }

  /** Returns the error that stops start-up, with the remedy for a database's refusal. */
  public static SetUpException advise(Throwable refusal, String remedy) {
    List<String> states =
        chainOf(refusal)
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

  private static Stream<Throwable> chainOf(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MOST_CAUSES);
  }
}
