package dev.punctual.sample;

import dev.punctual.spring.Jobs;
import java.time.Clock;
import java.time.Instant;
import java.time.LocalDate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/** Gives a new shop a night that has failed, and says where to look. */
@Component
class Welcome {
  private static final Logger LOG = LoggerFactory.getLogger(Welcome.class);
  private static final String REPORT = "SalesReport.nightly";

  private final Jobs jobs;
  private final SalesReport report;
  private final Clock clock;

  Welcome(Jobs jobs, SalesReport report, Clock clock) {
    this.jobs = jobs;
    this.report = report;
    this.clock = clock;
  }

  @EventListener
  void greet(ApplicationReadyEvent ready) {
    String port = ready.getApplicationContext().getEnvironment().getProperty("local.server.port");
    if (port == null) {
      return; // A test has started the shop with no server.
    }
    if (jobs.history(REPORT).isEmpty()) {
      Instant night =
          LocalDate.now(clock.withZone(SalesReport.ZONE))
              .minusDays(1)
              .atTime(3, 0)
              .atZone(SalesReport.ZONE)
              .toInstant();
      report.failOnceFor(night);
      jobs.run(REPORT, night);
    }
    LOG.info(
        "The shop is on http://127.0.0.1:{}, and the page of its jobs on http://127.0.0.1:{}/actuator/punctual",
        port,
        port);
  }
}
