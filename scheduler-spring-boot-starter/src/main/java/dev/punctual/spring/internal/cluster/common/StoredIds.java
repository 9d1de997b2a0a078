package dev.punctual.spring.internal.cluster.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import java.util.regex.Pattern;
import org.springframework.util.DigestUtils;

/**
 * The ids under which an application's jobs and groups are known outside the process: as the keys
 * of rows, and as the names of locks. They are a stored format, so their form must never change.
 */
public record StoredIds(String application) {
  /** How many digits end each id. */
  public static final int HASH_LENGTH = 12;

  private static final int READABLE_LENGTH = 42;
  private static final int READABLE_LENGTH_OF_FAMILY = 32;
  private static final Pattern UNREADABLE = Pattern.compile("[^A-Za-z0-9.:_-]");

  /** Returns at most 55 characters: a part for people, and a hash that makes it unique. */
  public String ofJob(JobName job) {
    String family = job.family();
    return family == null
        ? of(job.stored())
        : prefixOfFamily(family) + hash(job.stored(), HASH_LENGTH);
  }

  /** Returns what the ids of all members of a family start with, and no others. */
  public String prefixOfFamily(String family) {
    return readable(family, READABLE_LENGTH_OF_FAMILY)
        + ":"
        + hash(application + "\n" + family, 8)
        + ".";
  }

  /** Returns the id of an exclusive group. No job's name has a blank, so no job has this id. */
  public String ofGroup(String group) {
    return of("group " + JobNames.key(group));
  }

  /** Returns the id of any other subject, whose name must have a blank. */
  public String of(String subject) {
    return readable(subject, READABLE_LENGTH)
        + ":"
        + hash(application + "\n" + subject, HASH_LENGTH);
  }

  private String readable(String subject, int length) {
    String whole = UNREADABLE.matcher(application + ":" + subject).replaceAll("_");
    return whole.substring(Math.max(0, whole.length() - length));
  }

  /** Returns the first digits of a text's hash. */
  public static String hash(String text, int length) {
    return DigestUtils.md5DigestAsHex(text.getBytes(UTF_8)).substring(0, length);
  }
}
