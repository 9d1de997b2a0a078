package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.test.WithVirtualTime;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(properties = "punctual.defaults.enabled=false")
@WithVirtualTime
class ReservationsTest {
  @Autowired VirtualTime time;
  @Autowired Reservations reservations;

  @Test
  void aReservationExpiresUnlessItIsPaidInTime() {
    long prompt = reservations.reserve();
    long tardy = reservations.reserve();

    time.advance(Duration.ofSeconds(7));
    assertThat(reservations.pay(prompt)).isTrue();
    time.advance(Duration.ofSeconds(1));
    assertThat(reservations.pay(tardy)).isFalse();
    assertThat(reservations.expired()).isEqualTo(1);
  }
}
