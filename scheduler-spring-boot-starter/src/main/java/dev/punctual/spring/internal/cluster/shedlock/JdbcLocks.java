package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.support.ThisNode;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.UUID;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.PreparedStatementCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.SimpleTransactionStatus;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/**
 * Makes Punctual's own lock provider. It is loaded only where there is ShedLock's JDBC provider.
 */
final class JdbcLocks {
  static final Class<? extends LockProvider> TYPE = JdbcTemplateLockProvider.class;

  /** SQLite's driver gives no SQL state, and this code for any constraint. */
  private static final int SQLITE_CONSTRAINT = 19;

  private static final int MOST_TRIES = 10;

  private JdbcLocks() {}

  static LockProvider on(DataSource source, boolean sqlite) {
    JdbcTemplate jdbc = new PassingFailuresOn(source, sqlite);
    JdbcTemplateLockProvider.Configuration.Builder builder =
        JdbcTemplateLockProvider.Configuration.builder()
            .withJdbcTemplate(jdbc)
            .withTransactionManager(new StatementByStatement());
    // By default a holder is known by its host's name, which two processes may share.
    call(
        builder,
        "withLockedByValue",
        StringUtils.truncate(ThisNode.name(), 200) + " " + UUID.randomUUID());
    if (!sqlite) {
      call(builder, "usingDbTime"); // All nodes of SQLite are on one host, and have its clock.
    }
    return new JdbcTemplateLockProvider(builder.build());
  }

  /**
   * These methods have other return types in ShedLock 6 than in 7, so no one call links to both.
   */
  private static void call(Object builder, String name, Object... arguments) {
    Method method = ReflectionUtils.findMethod(builder.getClass(), name, (Class<?>[]) null);
    ReflectionUtils.invokeMethod(requireNonNull(method), builder, arguments);
  }

  /**
   * ShedLock takes several of Spring's exceptions for a lock that another node has, which would
   * lose the run in silence. So every failure but a duplicate row reaches it as a kind that it
   * passes on.
   */
  private static final class PassingFailuresOn extends JdbcTemplate {
    private final boolean sqlite;

    PassingFailuresOn(DataSource source, boolean sqlite) {
      super(source);
      this.sqlite = sqlite;
    }

    @Override
    public int update(PreparedStatementCreator statement) {
      return update(statement, 1);
    }

    /**
     * A serializable pool refuses a write because of a neighbour's, and then nothing has been
     * stored.
     */
    private int update(PreparedStatementCreator statement, int tries) {
      try {
        return super.update(statement);
      } catch (DuplicateKeyException taken) {
        throw taken;
      } catch (DataAccessException failure) {
        if (failure instanceof ConcurrencyFailureException && tries < MOST_TRIES) {
          return update(statement, tries + 1);
        }
        if (sqlite
            && failure.getCause() instanceof SQLException sql
            && sql.getErrorCode() == SQLITE_CONSTRAINT) {
          throw new DuplicateKeyException("The lock has a row", failure);
        }
        throw new IllegalStateException("The statement of a lock failed", failure);
      }
    }
  }

  /**
   * Each of ShedLock's transactions is one statement, which the connection commits by itself. So
   * there is no COMMIT whose failure ShedLock would hide, and no row stays locked while one is
   * awaited.
   */
  private static final class StatementByStatement implements PlatformTransactionManager {
    @Override
    public TransactionStatus getTransaction(@Nullable TransactionDefinition definition) {
      return new SimpleTransactionStatus();
    }

    @Override
    public void commit(TransactionStatus status) {}

    @Override
    public void rollback(TransactionStatus status) {}
  }
}
