package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.model.settings.JobName;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The names of the locks, which fit ShedLock's usual column of 64 characters. Nodes of different
 * releases must agree on them, so their form is fixed.
 */
record LockNames(StoredIds ids) {
  String runLock(JobName job) {
    return ids.ofJob(job);
  }

  /**
   * The schedule is part of the name, so that a claim under an old schedule holds up no new one.
   */
  static String claim(String runLock, String schedule, int row) {
    return runLock + ":" + StoredIds.hash(schedule, 6) + ":" + row;
  }

  /**
   * One job may hold thousands of these at once, so a longer hash takes the place of the run
   * lock's.
   */
  static String claimOfOneOff(String runLock, String schedule) {
    return runLock.substring(0, runLock.length() - StoredIds.HASH_LENGTH)
        + StoredIds.hash(runLock + " " + schedule, 20);
  }

  String group(String group) {
    return ids.ofGroup(group);
  }

  /** Returns the lock of whoever is next in line for a group. */
  String nextInGroup(String group) {
    return group(group) + ":next";
  }

  /** Returns some names for a trial, by chance, so that nodes that start together seldom meet. */
  List<String> trials(int count) {
    return ThreadLocalRandom.current()
        .ints(0, 16)
        .distinct()
        .limit(count)
        .mapToObj(number -> ids.of("lock probe") + ":" + number)
        .toList();
  }
}
