package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobSettings;
import java.util.function.Function;

/** The application's transaction managers, which only one that has spring-tx has. */
public interface Transactions {
  /**
   * Returns how the work of a durable job or family is tied to its success. If it is to be exactly
   * once and cannot be, this or start-up fails.
   *
   * @param locator tells on which database a data source is
   */
  JobTransactions of(
      String name, JobSettings settings, JobCode code, Function<Object, Cluster.Location> locator);
}
