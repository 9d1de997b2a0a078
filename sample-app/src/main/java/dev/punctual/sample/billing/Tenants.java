package dev.punctual.sample.billing;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.springframework.stereotype.Component;

/**
 * Syncs each tenant with a pretend partner, who allows two calls at once. The cap is in the YAML.
 */
@Component
class Tenants {
  Tenants(Jobs jobs) {
    JobFamily syncs =
        jobs.family("sync", tenant -> LockSupport.parkNanos(Duration.ofMillis(100).toNanos()));
    for (String tenant : List.of("north", "east", "south", "west")) {
      syncs.put(tenant, JobSchedule.cron("*/20 * * * * *"));
    }
  }
}
