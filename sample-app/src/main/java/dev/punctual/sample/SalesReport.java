package dev.punctual.sample;

import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Closes the books every night. */
@Component
class SalesReport {
  private static final Logger LOG = LoggerFactory.getLogger(SalesReport.class);

  private final Reservations reservations;
  private final Clock clock;
  private final List<Instant> closings = new CopyOnWriteArrayList<>();

  SalesReport(Reservations reservations, Clock clock) {
    this.reservations = reservations;
    this.clock = clock;
  }

  @Scheduled(cron = "0 0 3 * * *", zone = "Europe/Berlin")
  void nightly() {
    closings.add(clock.instant());
    LOG.info(
        "So far {} reservations were paid and {} expired",
        reservations.paid(),
        reservations.expired());
  }

  List<Instant> closings() {
    return List.copyOf(closings);
  }
}
