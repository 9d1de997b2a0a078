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
 * <p>A change also commits by itself in an {@code afterCommit} callback or a {@code
 * TransactionalEventListener}, and in a transaction that is read-only or on another database. So it
 * does, with a warning, if the transaction's manager is JTA's or is no bean. While a transaction
 * stays open, the members that it has put or removed wait for it. No other member does, unless over
 * 50,000 of those fall due meanwhile. Pausing or running a member in the transaction that has put
 * it is part of that transaction too.
 *
 * <p>A node holds only the stored members that are running or due within four seconds, and of those
 * the first 5,000 of each family. A member that is due when it is put starts at the commit on the
 * node that put it. If that is no worker, a worker finds it within two seconds.
 *
 * <p>Together, all families get every thread of their scheduler but one. A thread that comes free
 * goes to the family that has fewest.
 *
 * <p>Only Punctual implements this, and later releases may add methods.
 */
public interface JobFamily {
  /**
   * Adds a member, or gives one another schedule. A new member's rate or delay first runs at once.
   * Putting what is there changes nothing. If the schedule is another, a run that was due still
   * takes place, unless the family is only once per cluster. A schedule in the family's settings
   * replaces the one that is given here.
   *
   * <p>A member with {@link JobSchedule#at} is a one-off task, whose key is its data. It leaves the
   * family at its success, and putting the same key and time again then changes nothing for seven
   * days, or for {@code keep-runs} if that is longer. A local family remembers the latest 100,000.
   * One that has failed for good stays, until its gap is run or dismissed.
   *
   * <p>A one-off that is put again with another time runs at that time only, unless its run has
   * started. It may put itself again. A pause holds it until the resume. If no node is up at its
   * time, a durable one is made up, unless {@code start-within} has passed. One that is only once
   * per cluster is missed if its time is over three and a half days ago.
   *
   * @param key up to 100 letters, digits, dots, dashes and underscores
   * @throws IllegalArgumentException if the key is not allowed
   */
  void put(String key, JobSchedule schedule);

  /**
   * Removes a member, if there is one. A run that has started goes on. If the key is put again, it
   * starts afresh, with no pause, history or gaps.
   */
  void remove(String key);

  /**
   * Returns a copy of the keys, in order.
   *
   * @throws IllegalStateException if the family is durable and has over 100,000 members
   */
  Set<String> keys();
}
