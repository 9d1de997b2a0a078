package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import org.jspecify.annotations.Nullable;

/**
 * How many runs of some jobs may be in progress on all nodes together. An exclusive group is a
 * limit of one that jobs share, and a family's {@code max-concurrent} is a limit that its members
 * share.
 *
 * @param id that of its row
 * @param subject names it in a sentence
 */
public record RunLimit(String id, String subject, int places) {
  /** Returns the limit of a job, or null if it has none. A group is stricter than any cap. */
  public static @Nullable RunLimit of(StoredIds ids, JobName job, JobSettings settings) {
    String group = settings.group();
    String family = job.family();
    if (group != null) {
      return new RunLimit(ids.ofGroup(group), "the exclusive group " + group, 1);
    }
    return family == null || settings.maxConcurrent() == null
        ? null
        : new RunLimit(
            ids.of("family " + family), "the family " + family, settings.maxConcurrent());
  }
}
