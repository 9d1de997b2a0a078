package dev.punctual.sample;

import dev.punctual.spring.jobs.JobRun;
import java.time.Instant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Sends the newsletter in batches. With several nodes, each batch must go out only once. */
@Component
class Newsletter {
  private static final Logger LOG = LoggerFactory.getLogger(Newsletter.class);

  @Scheduled(cron = "*/10 * * * * *")
  void send() throws InterruptedException {
    // Every node knows a slot as the same instant, so it can be the key of the batch.
    Instant batch = JobRun.current().orElseThrow().slot();
    LOG.info("Sending the newsletter of {}", batch);
    Thread.sleep(300);
    LOG.info("Sent the newsletter of {}", batch);
  }
}
