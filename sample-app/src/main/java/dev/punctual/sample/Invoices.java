package dev.punctual.sample;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import java.time.Instant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Sends invoices in batches. With several nodes, each batch must go out only once. */
@Component
class Invoices {
  private static final Logger LOG = LoggerFactory.getLogger(Invoices.class);

  private final Jobs jobs;

  Invoices(Jobs jobs) {
    this.jobs = jobs;
  }

  @Scheduled(cron = "*/10 * * * * *")
  void send() throws InterruptedException {
    Instant due = requireNonNull(jobs.get("Invoices.send").currentRunDue());
    LOG.info(
        "Sending the invoices of {}", Instant.ofEpochSecond(due.plusMillis(500).getEpochSecond()));
    Thread.sleep(300);
  }
}
