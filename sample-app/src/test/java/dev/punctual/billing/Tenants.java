package dev.punctual.billing;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;

/** A family whose members are stored. Each node that starts puts one, which runs every second. */
@ConditionalOnProperty("billing.tenant")
class Tenants {
  Tenants(Jobs jobs, @Value("${billing.tenant}") String own) {
    jobs.family(
            "sync",
            tenant ->
                System.out.println(
                    "SYNCED "
                        + tenant
                        + " "
                        + JobRun.current().orElseThrow().slot().getEpochSecond()))
        .put(own, JobSchedule.cron("* * * * * *"));
  }
}
