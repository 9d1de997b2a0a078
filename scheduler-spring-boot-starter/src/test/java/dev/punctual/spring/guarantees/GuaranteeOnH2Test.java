package dev.punctual.spring.guarantees;

import java.util.UUID;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class GuaranteeOnH2Test extends GuaranteeContract {
  private final String url = "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1";
  private final DataSource other =
      new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");

  @BeforeAll
  void createSchema() {
    new JdbcTemplate(database()).execute("create schema tenant");
  }

  @Override
  protected DataSource database() {
    return new DriverManagerDataSource(url);
  }

  @Override
  protected DataSource tenantSchema() {
    return new DriverManagerDataSource(url + ";SCHEMA=tenant");
  }

  @Override
  protected DataSource otherDatabase() {
    return other;
  }

  @Override
  protected Stream<Shape> shapes() {
    return Stream.concat(
        super.shapes(),
        Stream.of(
            Shape.atLeastOnce(
                "a read-only transaction that writes", shop -> shop.with(Shapes.ReadOnly.class))));
  }

  @Nested
  class LongWork extends LongWorkContract {
    @Override
    protected GuaranteeContract databases() {
      return GuaranteeOnH2Test.this;
    }
  }

  @Nested
  class StoredMembers extends MembersContract {
    @Override
    protected GuaranteeContract databases() {
      return GuaranteeOnH2Test.this;
    }
  }
}
