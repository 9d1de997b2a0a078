package dev.punctual.spring.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.springframework.util.DigestUtils;

/**
 * The names of a job's locks, which fit ShedLock's usual column of 64 characters. Nodes of
 * different releases must agree on them, so their form is fixed.
 */
record LockNames(String application) {
  private static final int READABLE_LENGTH = 42;

  /**
   * At most 55 characters: a part for people, and a hash that tells apart what that part does not.
   */
  String run(String job) {
    String readable = (application + ":" + job).replaceAll("[^A-Za-z0-9.:_-]", "_");
    String end = readable.substring(Math.max(0, readable.length() - READABLE_LENGTH));
    return end + ":" + hash(application + "\n" + job, 12);
  }

  /**
   * The schedule is part of the name, so that what was claimed under an old one holds up no new
   * one.
   */
  String claim(String job, String schedule, int row) {
    return run(job) + ":" + hash(schedule, 6) + ":" + row;
  }

  private static String hash(String text, int length) {
    return DigestUtils.md5DigestAsHex(text.getBytes(UTF_8)).substring(0, length);
  }
}
