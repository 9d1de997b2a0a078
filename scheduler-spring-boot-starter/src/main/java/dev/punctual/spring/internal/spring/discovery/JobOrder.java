package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.run.runner.Job;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Links each job that has {@code after} to the job that it names, in whichever order the two are
 * listed. A job whose link is missing waits. The catalog's monitor guards all of this.
 */
final class JobOrder {
  private final Function<String, @Nullable Job> lookup;
  private final Supplier<Collection<String>> names;
  private final Predicate<String> isFamily;
  private final Set<Job> followers = new LinkedHashSet<>();

  /** Null until the application has started. Tells of the names that may yet get a job. */
  private @Nullable Predicate<String> isExpected;

  /**
   * Creates it, with no links.
   *
   * @param lookup gives the job that is listed under a name, if there is one
   * @param names gives those of the listed jobs
   */
  JobOrder(
      Function<String, @Nullable Job> lookup,
      Supplier<Collection<String>> names,
      Predicate<String> isFamily) {
    this.lookup = lookup;
    this.names = names;
    this.isFamily = isFamily;
  }

  /** Links a job that has just been listed, or refuses it. */
  void add(Job job) {
    if (job.settings().after() != null && !job.settings().disabled()) {
      followers.add(job);
      requireKnown(job);
    }
    for (Job follower : followers) {
      Job first = lookup.apply(requireNonNull(follower.settings().after()));
      if (first != null && first != follower.comesAfter()) {
        check(follower, first);
        follower.comeAfter(first);
      }
    }
  }

  void remove(Job job) {
    for (Job follower : followers) {
      if (follower == job || follower.comesAfter() == job) {
        follower.comeAfter(null);
      }
    }
    followers.remove(job);
  }

  /** From now on, a name that is neither listed nor expected is refused. */
  void requireAllKnown(Predicate<String> expected) {
    isExpected = expected;
    followers.forEach(this::requireKnown);
  }

  private void requireKnown(Job follower) {
    String name = requireNonNull(follower.settings().after());
    if (isExpected == null || lookup.apply(name) != null || isExpected.test(name)) {
      return;
    }
    if (isFamily.test(name) || name.contains(":")) {
      throw refusal(follower, "that is a family or a member of one. Name a single job");
    }
    throw refusal(
        follower,
        "there is no such job"
            + JobNames.nearest(name, names.get()).map("; the nearest is "::concat).orElse("")
            + ". Correct the name, or set it to be empty");
  }

  private static void check(Job follower, Job first) {
    List<String> chain = new ArrayList<>(List.of(follower.name()));
    for (Job each = first; each != null; each = each.comesAfter()) {
      chain.add(each.name());
      if (each == follower) {
        throw refusal(
            follower,
            "that closes a cycle, in which none could run: "
                + String.join(" after ", chain)
                + ". Remove one of these settings");
      }
    }
    if (!first.name().equals(first.sharedName())) {
      throw refusal(follower, "that is a member of a family. Name a single job");
    }
    if (follower.settings().isOnlyOncePerCluster()
        || first.settings().isOnlyOncePerCluster()
        || (first.hasMethodLock() && !first.settings().isDurable())) {
      throw refusal(
          follower,
          "no node knows how another's run has ended under once-per-cluster or @SchedulerLock. Make both durable");
    }
    if (follower.settings().isDurable() != first.settings().isDurable()) {
      throw refusal(
          follower,
          "only "
              + (first.settings().isDurable() ? first : follower).name()
              + " is durable. Make both durable, or both local");
    }
  }

  private static SetUpException refusal(Job follower, String problem) {
    return new SetUpException(
        "Job "
            + follower.name()
            + " comes after \""
            + JobNames.quote(requireNonNull(follower.settings().after()))
            + "\", but "
            + problem);
  }
}
