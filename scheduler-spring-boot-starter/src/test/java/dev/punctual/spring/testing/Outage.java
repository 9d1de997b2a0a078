package dev.punctual.spring.testing;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** A database in memory, which a test can take away from those who reach it through this. */
public final class Outage extends DelegatingDataSource {
  public final AtomicInteger connections = new AtomicInteger();
  public volatile boolean down;
  private volatile String losingMethod;
  private final AtomicBoolean losesAnswer = new AtomicBoolean();
  private final AtomicReference<Runnable> onNextChange = new AtomicReference<>(Apps.NOTHING);

  public Outage() {
    this(new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1"));
  }

  private Outage(DataSource database) {
    super(database);
  }

  /** Returns another way to the same database. */
  public Outage another() {
    return new Outage(getTargetDataSource());
  }

  public void onNextChange(Runnable action) {
    onNextChange.set(action);
  }

  /** Lets the next write go through, and then fails as if the connection had been reset. */
  public void loseNextAnswer(String method) {
    losingMethod = method;
    losesAnswer.set(true);
  }

  /** Whichever makes a write last loses its answer: the statement itself, or the commit. */
  private <T> T losingAnswers(Class<T> type, T target, Connection connection) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          Object result;
          try {
            result = method.invoke(target, arguments);
          } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
          }
          boolean stored =
              method.getName().equals("commit")
                  || (method.getName().equals("executeUpdate") && connection.getAutoCommit());
          if (stored
              && losesAnswer.get()
              && method.getName().matches(losingMethod)
              && losesAnswer.getAndSet(false)) {
            throw new SQLException("Connection reset", "08006");
          }
          return result instanceof PreparedStatement statement
              ? losingAnswers(PreparedStatement.class, statement, connection)
              : result;
        };
    return type.cast(
        Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, handler));
  }

  public JdbcTemplate sql() {
    return new JdbcTemplate(getTargetDataSource());
  }

  @Override
  public Connection getConnection() throws SQLException {
    if (down) {
      throw new SQLException("Connection refused", "08001");
    }
    connections.incrementAndGet();
    if (StackWalker.getInstance()
        .walk(
            frames ->
                frames.anyMatch(frame -> frame.getMethodName().matches("transact|changeAlone")))) {
      onNextChange.getAndSet(Apps.NOTHING).run();
    }
    Connection connection = super.getConnection();
    return losingAnswers(Connection.class, connection, connection);
  }
}
