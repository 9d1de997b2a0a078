package dev.punctual.spring.internal.cluster.database;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Makes MariaDB or MySQL end a transaction whose node falls silent, so that its rows are not locked
 * for ever. They have only a setting of the session for that, so it is undone as the transaction
 * ends.
 */
final class SilenceLimit implements TransactionSynchronization {
  private static final Log LOG = LogFactory.getLog(SilenceLimit.class);

  /** The session's own timeout, whether or not a limit is in force. */
  private static final String USUAL =
      "cast(coalesce(@punctual_wait_timeout, @@session.wait_timeout) as unsigned)";

  private final Connection connection;
  private boolean undone;

  private SilenceLimit(Connection connection) {
    this.connection = connection;
  }

  /**
   * Sets the limit on the connection of the calling thread's transaction, and returns what undoes
   * that sooner than its end would.
   */
  static Runnable set(Connection connection, Duration limit) throws SQLException {
    if (!TransactionSynchronizationManager.isSynchronizationActive()) {
      return () -> {};
    }
    // Some JPA providers give a connection back within the commit, and its pool's wrapper is then
    // closed.
    SilenceLimit set = new SilenceLimit(connection.unwrap(Connection.class));
    execute(
        connection,
        "set @punctual_wait_timeout = " + USUAL + ", session wait_timeout = " + limit.toSeconds());
    TransactionSynchronizationManager.registerSynchronization(set);
    return set::undo;
  }

  /** It goes first, since the application's own callbacks may keep the connection idle for long. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void afterCommit() {
    undo();
  }

  @Override
  public void afterCompletion(int status) {
    undo();
  }

  private void undo() {
    if (!undone) {
      undone = true;
      try {
        execute(
            connection, "set session wait_timeout = " + USUAL + ", @punctual_wait_timeout = null");
      } catch (SQLException broken) {
        LOG.debug("A session's timeout could not be set back, so its connection is broken", broken);
      }
    }
  }

  private static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
