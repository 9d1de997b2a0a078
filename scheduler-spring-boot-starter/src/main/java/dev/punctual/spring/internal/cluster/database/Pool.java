package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariConfigMXBean;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import com.zaxxer.hikari.pool.HikariPool;
import com.zaxxer.hikari.util.Credentials;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.apache.tomcat.jdbc.pool.ConnectionPool;
import org.apache.tomcat.jdbc.pool.PooledConnection;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.DataSourceUnwrapper;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.jdbc.support.JdbcUtils;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A connection pool of the application's, which can tell when it is used up and can then connect as
 * it would itself. Two values are equal if they stand for the same running pool.
 */
interface Pool {
  boolean HAS_HIKARI =
      ClassUtils.isPresent("com.zaxxer.hikari.HikariDataSource", Pool.class.getClassLoader());
  boolean HAS_TOMCAT =
      ClassUtils.isPresent("org.apache.tomcat.jdbc.pool.DataSource", Pool.class.getClassLoader());

  /**
   * A router tells its choice only through this method, since Tomcat's pool cannot be unwrapped.
   */
  Method ROUTE =
      requireNonNull(
          ReflectionUtils.findMethod(AbstractRoutingDataSource.class, "determineTargetDataSource"));

  boolean isUsedUp();

  boolean isReadOnly();

  /** Opens a connection outside the pool, with the pool's settings of this moment. */
  Connection openSpare() throws SQLException;

  /**
   * Returns the pool that a data source would now take a connection from, through any wrapper or
   * router. Returns null if that is neither Hikari nor Tomcat's.
   */
  static @Nullable Pool behind(@Nullable DataSource source) {
    if (source instanceof DelegatingDataSource wrapper) {
      return behind(wrapper.getTargetDataSource());
    }
    if (source instanceof AbstractRoutingDataSource) {
      ReflectionUtils.makeAccessible(ROUTE);
      return behind((DataSource) ReflectionUtils.invokeMethod(ROUTE, source));
    }
    Pool hikari = source != null && HAS_HIKARI ? Hikari.behind(source) : null;
    return source != null && hikari == null && HAS_TOMCAT ? Tomcat.behind(source) : hikari;
  }

  /** Tells whether a data source may lead to another database for each call. */
  static boolean isRouted(@Nullable DataSource source) {
    return source instanceof DelegatingDataSource wrapper
        ? isRouted(wrapper.getTargetDataSource())
        : source != null
            && DataSourceUnwrapper.unwrap(source, AbstractRoutingDataSource.class) != null;
  }

  /**
   * Hikari's pool.
   *
   * @param running null until the first connection has been asked for
   */
  record Hikari(HikariDataSource settings, @Nullable HikariPoolMXBean running) implements Pool {
    private static final boolean HAS_CREDENTIALS_PROVIDER =
        ClassUtils.isPresent(
            "com.zaxxer.hikari.HikariCredentialsProvider", Pool.class.getClassLoader());

    static @Nullable Pool behind(DataSource source) {
      HikariDataSource found =
          DataSourceUnwrapper.unwrap(source, HikariConfigMXBean.class, HikariDataSource.class);
      return found == null ? null : new Hikari(found, found.getHikariPoolMXBean());
    }

    @Override
    public boolean isUsedUp() {
      return running != null && running.getActiveConnections() >= settings.getMaximumPoolSize();
    }

    @Override
    public boolean isReadOnly() {
      return settings.isReadOnly();
    }

    @Override
    public Connection openSpare() throws SQLException {
      DataSource driver = ((HikariPool) requireNonNull(running)).getUnwrappedDataSource();
      Credentials login = credentials();
      Connection spare =
          login.getUsername() == null
              ? driver.getConnection()
              : driver.getConnection(login.getUsername(), login.getPassword());
      return setUp(
          spare, settings.getCatalog(), settings.getSchema(), settings.getConnectionInitSql());
    }

    /** Hikari has three ways to be told of a password that changes, in this order. */
    private Credentials credentials() {
      if (HAS_CREDENTIALS_PROVIDER && settings.getCredentialsProvider() != null) {
        return settings.getCredentialsProvider().getCredentials();
      }
      return Boolean.getBoolean("com.zaxxer.hikari.legacy.supportUserPassDataSourceOverride")
          ? Credentials.of(settings.getUsername(), settings.getPassword())
          : settings.getCredentials();
    }
  }

  /**
   * Tomcat's pool.
   *
   * @param running null until the first connection has been asked for
   */
  record Tomcat(org.apache.tomcat.jdbc.pool.DataSource settings, @Nullable ConnectionPool running)
      implements Pool {
    static @Nullable Pool behind(DataSource source) {
      var found = DataSourceUnwrapper.unwrap(source, org.apache.tomcat.jdbc.pool.DataSource.class);
      return found == null ? null : new Tomcat(found, found.getPool());
    }

    @Override
    public boolean isUsedUp() {
      return running != null && running.getActive() >= settings.getMaxActive();
    }

    @Override
    public boolean isReadOnly() {
      return Boolean.TRUE.equals(settings.getDefaultReadOnly());
    }

    @Override
    public Connection openSpare() throws SQLException {
      PooledConnection spare = new PooledConnection(settings.getPoolProperties(), running);
      spare.connect();
      return setUp(spare.getConnection(), null, null, settings.getInitSQL());
    }
  }

  /** Moves a spare connection to a catalog and a schema, and closes it if that fails. */
  static Connection setUp(
      Connection spare, @Nullable String catalog, @Nullable String schema, @Nullable String sql)
      throws SQLException {
    try {
      // On PostgreSQL, setting the schema that is in force would cut the search path short.
      if (catalog != null && !catalog.equals(spare.getCatalog())) {
        spare.setCatalog(catalog);
      }
      if (schema != null && !schema.equals(spare.getSchema())) {
        spare.setSchema(schema);
      }
      if (sql != null) {
        try (Statement statement = spare.createStatement()) {
          statement.execute(sql);
        }
      }
      return spare;
    } catch (SQLException failure) {
      JdbcUtils.closeConnection(spare);
      throw failure;
    }
  }
}
