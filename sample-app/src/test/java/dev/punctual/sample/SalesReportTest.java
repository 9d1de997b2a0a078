package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.test.WithVirtualTime;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZonedDateTime;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(
    properties = {
      "punctual.defaults.enabled=false",
      "punctual.jobs.sales-report.nightly.enabled=true"
    })
@WithVirtualTime(start = "2030-03-15T12:00", zone = "Europe/Berlin")
class SalesReportTest {
  @Autowired VirtualTime time;
  @Autowired SalesReport report;

  @Test
  void theBooksCloseEveryNightAtThreeAcrossTheChangeToSummerTime() {
    time.advance(Duration.ofDays(30));

    List<ZonedDateTime> closings =
        report.closings().stream().map(at -> at.atZone(time.clock().getZone())).toList();
    assertThat(closings).hasSize(30).allMatch(at -> at.toLocalTime().equals(LocalTime.of(3, 0)));
    assertThat(closings.stream().map(at -> at.getOffset().getId()).distinct())
        .containsExactly("+01:00", "+02:00");
  }
}
