package dev.punctual.sample.billing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.test.WithVirtualTime;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;

@SpringBootTest(
    properties = {
      "shop.bank-delay=0",
      "punctual.defaults.enabled=false",
      "punctual.jobs.charge.enabled=true",
      "punctual.jobs.invoices.enabled=true",
      "punctual.jobs.remind.enabled=true"
    })
@WithVirtualTime(start = "2030-01-01T00:00:45")
class BillingTest {
  @Autowired VirtualTime time;
  @Autowired Jobs jobs;
  @Autowired JdbcTemplate database;
  @Autowired Orders orders;

  private int count(String rows) {
    return database.queryForObject("select count(*) from " + rows, Integer.class);
  }

  @Test
  void aChargeThatFailsHalfwayGoesOnFromThereAndOnlyThenAreTheInvoicesSent() {
    database.execute("alter table charge add constraint bank_is_down check (customer < 55)");
    orders.place();
    time.advance(Duration.ofSeconds(65));
    assertThat(count("charge")).isEqualTo(50);
    assertThat(count("shop_order where reminded")).isOne();
    Gap blocked = jobs.gaps("invoices").get(0);
    assertThat(blocked.reason()).isEqualTo(Gap.Reason.BLOCKED);

    database.execute("alter table charge drop constraint bank_is_down");
    jobs.run("charge", blocked.first().minusSeconds(30));
    time.advance(Duration.ofSeconds(1));
    assertThat(count("charge")).isEqualTo(Billing.CUSTOMERS);
    assertThat(count("invoice")).isEqualTo(Billing.CUSTOMERS);
  }
}
