package dev.punctual.sample;

import com.zaxxer.hikari.HikariDataSource;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.jdbc.core.JdbcTemplate;

/** All the code that {@code once-per-cluster} needs: ShedLock's table, and its provider. */
@Configuration(proxyBeanMethods = false)
@Profile("cluster")
class ClusterConfiguration {
  /** The advisory lock keeps nodes that start together from racing to create the table. */
  private static final String CREATE_TABLE =
      """
      do $$ begin
        perform pg_advisory_xact_lock(1);
        create table if not exists shedlock (
          name varchar(64) primary key,
          lock_until timestamp not null,
          locked_at timestamp not null,
          locked_by varchar(255) not null);
      end $$
      """;

  @Bean
  @ConfigurationProperties("shop.database")
  HikariDataSource dataSource() {
    return new HikariDataSource();
  }

  @Bean
  LockProvider lockProvider(DataSource dataSource) {
    JdbcTemplate database = new JdbcTemplate(dataSource);
    database.execute(CREATE_TABLE);
    return new JdbcTemplateLockProvider(
        JdbcTemplateLockProvider.Configuration.builder()
            .withJdbcTemplate(database)
            .usingDbTime()
            .build());
  }
}
