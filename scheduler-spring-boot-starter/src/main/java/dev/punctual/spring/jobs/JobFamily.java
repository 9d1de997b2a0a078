package dev.punctual.spring.jobs;

import java.util.Set;

/**
 * Jobs that share their code, their settings and their meters, such as one for each tenant. Each
 * member is a job named {@code <family>:<key>}.
 *
 * <p>If the family is durable, its members are stored, and there may be millions. A change then
 * holds on all nodes and through restarts. If the calling thread has a transaction open on the
 * database of the durable jobs, the change is part of that, and fails as its other statements do.
 * Otherwise it commits by itself, and throws a {@link StoreUnavailableException} if the database is
 * down.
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

  /**
   * Returns a copy of the keys, in order.
   *
   * @throws IllegalStateException if the family is durable and has over 100,000 members
   */
  Set<String> keys();
}
