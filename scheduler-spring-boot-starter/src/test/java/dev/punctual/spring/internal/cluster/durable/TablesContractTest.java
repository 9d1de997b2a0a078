package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.testing.Outage;
import java.time.Clock;
import java.util.UUID;
import javax.sql.DataSource;
import org.junit.jupiter.api.Nested;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class TablesContractTest {
  @Nested
  class OnH2 extends TablesContract {
    @Override
    protected DataSource emptyDatabase() {
      return new Outage();
    }
  }

  /** This mode refuses the most of H2's own syntax. */
  @Nested
  class OnH2AsOracle extends TablesContract {
    @Override
    protected DataSource emptyDatabase() {
      return new DriverManagerDataSource(
          "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1;MODE=Oracle");
    }
  }

  @Nested
  class InMemory extends OnH2 {
    @Override
    Tables tablesIn(DataSource unused) {
      return new MemoryTables(Clock.systemUTC());
    }
  }
}
