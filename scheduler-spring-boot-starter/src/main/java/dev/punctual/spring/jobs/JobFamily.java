package dev.punctual.spring.jobs;

import java.util.Set;

/**
 * Jobs that share their code, their settings and their meters, such as one for each tenant. Each
 * member is a job named {@code <family>:<key>}.
 *
 * <p>If the family is durable, its members are stored. A change is then made on all nodes within
 * seconds, and holds through restarts. It waits for the database, and throws a {@link
 * StoreUnavailableException} if that is down.
 *
 * <p>Only Punctual implements this, and later releases may add methods.
 */
public interface JobFamily {
  /**
   * Adds a member, or gives one another schedule. A new member's rate or delay first runs at once.
   * Putting what is there changes nothing.
   *
   * <p>A member with {@link JobSchedule#at} is a one-off task, whose key is its data. It leaves the
   * family at its success, and putting the same key and time again then changes nothing for seven
   * days. One that has failed for good stays, with its gap.
   *
   * @param key up to 100 letters, digits, dots, dashes and underscores
   * @throws IllegalArgumentException if the key is not allowed
   */
  void put(String key, JobSchedule schedule);

  /**
   * Removes a member, if there is one. A run that has started goes on. If the key is put again, it
   * starts afresh.
   */
  void remove(String key);

  /** Returns a copy of the keys, in order. */
  Set<String> keys();
}
