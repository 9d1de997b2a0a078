package dev.punctual.sample;

import dev.punctual.spring.jobs.JobRun;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Closes the books every night. */
@Component
class SalesReport {
  private static final Logger LOG = LoggerFactory.getLogger(SalesReport.class);

  static final ZoneId ZONE = ZoneId.of("Europe/Berlin");

  private final Set<Instant> failingNights = ConcurrentHashMap.newKeySet();
  private final Reservations reservations;
  private final Clock clock;
  private final List<Instant> closings = new CopyOnWriteArrayList<>();

  SalesReport(Reservations reservations, Clock clock) {
    this.reservations = reservations;
    this.clock = clock;
  }

  @Scheduled(cron = "0 0 3 * * *", zone = "Europe/Berlin")
  void nightly() {
    Instant night = JobRun.current().orElseThrow().slot();
    if (failingNights.remove(night)) {
      throw new PretendFailure("The ledger was locked");
    }
    closings.add(clock.instant());
    LOG.info(
        "The books of {} are closed. So far {} reservations were paid and {} expired",
        night,
        reservations.paid(),
        reservations.expired());
  }

  void failOnceFor(Instant night) {
    failingNights.add(night);
  }

  List<Instant> closings() {
    return List.copyOf(closings);
  }
}
