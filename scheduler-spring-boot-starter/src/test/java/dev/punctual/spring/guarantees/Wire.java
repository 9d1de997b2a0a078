package dev.punctual.spring.guarantees;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/** What lies between one node and its databases, and can be made to fail. */
public final class Wire {
  private final AtomicReference<Thread> failing = new AtomicReference<>();
  private final AtomicReference<Thread> losingAnswer = new AtomicReference<>();
  private volatile boolean cut;

  /** The calling thread's next commit does not reach the database. */
  public void failNextCommit() {
    failing.set(Thread.currentThread());
  }

  public void loseAnswerToNextCommit() {
    losingAnswer.set(Thread.currentThread());
  }

  /** From now on the node gets no connection, which to the others is as if it had died. */
  public void cut() {
    cut = true;
  }

  public boolean isCut() {
    return cut;
  }

  public void mend() {
    cut = false;
  }

  public DataSource to(DataSource database) {
    return new DelegatingDataSource(database) {
      @Override
      public Connection getConnection() throws SQLException {
        if (cut) {
          throw new SQLException("Connection refused", "08001");
        }
        Connection connection = super.getConnection();
        return (Connection)
            Proxy.newProxyInstance(
                Wire.class.getClassLoader(),
                new Class<?>[] {Connection.class},
                (proxy, method, arguments) ->
                    method.getName().equals("equals")
                        ? proxy == arguments[0]
                        : invoke(connection, method, arguments));
      }
    };
  }

  private Object invoke(Connection connection, Method method, Object[] arguments) throws Throwable {
    boolean commits = method.getName().equals("commit");
    if (commits && failing.compareAndSet(Thread.currentThread(), null)) {
      connection.rollback();
      throw new SQLException("Connection reset", "08006");
    }
    Object result = AopUtils.invokeJoinpointUsingReflection(connection, method, arguments);
    if (commits && losingAnswer.compareAndSet(Thread.currentThread(), null)) {
      throw new SQLException("Connection reset", "08006");
    }
    return result;
  }
}
