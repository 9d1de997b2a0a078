package dev.punctual.spring.internal.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobNames;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.util.DigestUtils;

/**
 * The names of a job's locks, which fit ShedLock's usual column of 64 characters. Nodes of
 * different releases must agree on them, so their form is fixed.
 */
public record LockNames(String application) {
  private static final int READABLE_LENGTH = 42;
  private static final int READABLE_LENGTH_OF_FAMILY = 32;

  /**
   * At most 55 characters: a part for people, and a hash that tells apart what that part does not.
   */
  public String run(JobName job) {
    String family = job.family();
    return family == null ? of(job.stored()) : prefixOf(family) + hash(job.stored(), 12);
  }

  /** Returns what the locks of all members of a family start with, and no others. */
  String prefixOf(String family) {
    return readable(family, READABLE_LENGTH_OF_FAMILY)
        + ":"
        + hash(application + "\n" + family, 8)
        + ".";
  }

  /**
   * The schedule is part of the name, so that what was claimed under an old one holds up no new
   * one.
   */
  static String claim(String runLock, String schedule, int row) {
    return runLock + ":" + hash(schedule, 6) + ":" + row;
  }

  /** No job's name has a blank, so no job has this lock. */
  public String group(String group) {
    return of("group " + JobNames.key(group));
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
        .mapToObj(number -> of("lock probe") + ":" + number)
        .toList();
  }

  private String of(String subject) {
    return readable(subject, READABLE_LENGTH) + ":" + hash(application + "\n" + subject, 12);
  }

  private String readable(String subject, int length) {
    String whole = (application + ":" + subject).replaceAll("[^A-Za-z0-9.:_-]", "_");
    return whole.substring(Math.max(0, whole.length() - length));
  }

  private static String hash(String text, int length) {
    return DigestUtils.md5DigestAsHex(text.getBytes(UTF_8)).substring(0, length);
  }
}
