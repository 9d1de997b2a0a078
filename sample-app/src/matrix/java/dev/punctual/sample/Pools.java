package dev.punctual.sample;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** One of the two pools, with two connections, and what an application may put in front of it. */
final class Pools implements AutoCloseable {
  private static final int SIZE = 2;

  final DataSource source;
  private final String url;

  Pools(String kind, String url, boolean autoCommit) {
    this.url = url;
    if (kind.equals("hikari")) {
      HikariDataSource pool = hikari(url);
      pool.setAutoCommit(autoCommit);
      source = pool;
    } else {
      var pool = new org.apache.tomcat.jdbc.pool.DataSource();
      pool.setUrl(url);
      pool.setDriverClassName(DatabaseDriver.fromJdbcUrl(url).getDriverClassName());
      pool.setUsername("shop");
      pool.setPassword("");
      pool.setDefaultAutoCommit(autoCommit);
      pool.setInitialSize(1);
      pool.setMinIdle(1);
      pool.setMaxIdle(SIZE);
      pool.setMaxActive(SIZE);
      source = pool;
    }
  }

  static HikariDataSource hikari(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setUsername("shop");
    pool.setMaximumPoolSize(SIZE);
    return pool;
  }

  void makeReadOnly() {
    if (source instanceof HikariDataSource pool) {
      pool.setReadOnly(true);
    } else {
      ((org.apache.tomcat.jdbc.pool.DataSource) source).setDefaultReadOnly(true);
    }
  }

  DataSource behind(String front) {
    return switch (front) {
      case "router" -> new LazyConnectionDataSourceProxy(router());
      case "wrapper" -> wrapper();
      default -> source;
    };
  }

  /**
   * Only a transaction that writes reaches the pool. Its default stands for a replica that is gone.
   */
  private DataSource router() {
    AbstractRoutingDataSource router =
        new AbstractRoutingDataSource() {
          @Override
          protected Object determineCurrentLookupKey() {
            return TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.isCurrentTransactionReadOnly();
          }
        };
    router.setTargetDataSources(Map.of(true, source));
    router.setDefaultTargetDataSource(hikari("jdbc:h2:mem:replica;IFEXISTS=TRUE"));
    router.afterPropertiesSet();
    return router;
  }

  /** On PostgreSQL, it moves each connection to the schema {@code tenant}. */
  private DataSource wrapper() {
    boolean hasSchemas = url.startsWith("jdbc:postgresql");
    if (hasSchemas) {
      new JdbcTemplate(new DriverManagerDataSource(url, "shop", ""))
          .execute("create schema if not exists tenant");
    }
    return new DelegatingDataSource(source) {
      @Override
      public Connection getConnection() throws SQLException {
        Connection connection = super.getConnection();
        if (hasSchemas) {
          connection.setSchema("tenant");
        }
        return connection;
      }
    };
  }

  /** Takes every connection, until the result is closed. */
  AutoCloseable useUp() throws SQLException {
    Connection first = source.getConnection();
    Connection last = source.getConnection();
    return () -> {
      first.close();
      last.close();
    };
  }

  @Override
  public void close() {
    if (source instanceof HikariDataSource pool) {
      pool.close();
    } else {
      ((org.apache.tomcat.jdbc.pool.DataSource) source).close();
    }
  }
}
