package dev.punctual.spring.testing;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Records;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** The settings of a job, for a test that has no Spring context. */
public final class Settings {
  private Settings() {}

  /** Takes the names of components in turn with their values. */
  public static JobSettings of(Object... namesAndValues) {
    Map<Object, Object> values = new HashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      values.put(namesAndValues[i], namesAndValues[i + 1]);
    }
    return Records.create(JobSettings.class, values::get);
  }

  /** Returns a few of them, by chance. */
  public static JobSettings drawn(Random random, boolean durable) {
    return of(
        "durable", durable ? true : null,
        "missedRuns", Seeds.oneOf(random, MissedRuns.values()),
        "jitter", Seeds.oneOf(random, null, Duration.ofSeconds(2), Duration.ofSeconds(9)),
        "startWithin", Seeds.oneOf(random, null, null, Duration.ofSeconds(15)),
        "retries", random.nextInt(3),
        "retryDelay", Duration.ofSeconds(1 + random.nextInt(4)));
  }
}
