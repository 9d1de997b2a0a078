package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobStatus;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a list of jobs is narrowed to.
 *
 * @param text a part of a name, as it was typed; empty for any
 * @param state null for any
 */
public record JobSearch(String text, @Nullable State state) {
  public static final JobSearch ALL = new JobSearch("", null);

  /** The states that can be asked for, in the order in which a message names them. */
  public enum State {
    DISABLED,
    FAILING,
    GAPS,
    PAUSED,
    RUNNING,
    TROUBLE
  }

  public boolean matches(JobStatus job) {
    return job.name().toLowerCase(Locale.ROOT).contains(text.toLowerCase(Locale.ROOT))
        && (state == null
            || switch (state) {
              case DISABLED -> job.state() == JobStatus.State.DISABLED;
              case FAILING -> job.failing();
              case GAPS -> !job.gaps().isEmpty();
              case PAUSED -> job.paused();
              case RUNNING -> job.currentRunDue() != null;
              case TROUBLE -> !Trouble.of(job).isEmpty();
            });
  }

  /** Returns where a page begins, which is at the last one for an offset past the end. */
  public static long startOfPage(long offset, int limit, long total) {
    return offset < total ? offset : Math.max(0, total - 1) / limit * limit;
  }
}
