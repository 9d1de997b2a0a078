package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.testing.Outage;
import java.time.Clock;
import javax.sql.DataSource;
import org.junit.jupiter.api.Nested;

class TablesContractTest {
  @Nested
  class OnH2 extends TablesContract {
    @Override
    protected DataSource emptyDatabase() {
      return new Outage();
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
