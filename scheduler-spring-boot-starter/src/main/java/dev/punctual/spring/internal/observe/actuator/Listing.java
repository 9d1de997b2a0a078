package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.jobs.JobStatus;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/**
 * One page of the jobs, with those in trouble first. Each family is one row, for which its worst
 * member stands, unless the members of one family are asked for.
 *
 * @param total how many rows match, on all pages
 * @param offset how many of them come before this page
 */
record Listing(List<Row> rows, int total, int offset) {
  static final int LONGEST = 500;

  /** What a list can be narrowed to, in the order in which a message names them. */
  private static final Map<String, Predicate<JobStatus>> STATES =
      new TreeMap<>(
          Map.of(
              "trouble", job -> !Trouble.of(job).isEmpty(),
              "gaps", job -> !job.gaps().isEmpty(),
              "running", job -> job.currentRunDue() != null,
              "paused", JobStatus::paused,
              "disabled", job -> job.state() == JobStatus.State.DISABLED));

  private static final Comparator<Row> ORDER =
      Comparator.comparingInt(Row::rank).thenComparing(Row::title, String.CASE_INSENSITIVE_ORDER);

  /** What is asked for. Text that is empty narrows nothing. */
  record Query(String search, String family, String state, int offset, int limit) {
    Query {
      search = search.strip().toLowerCase(Locale.ROOT);
      state = state.strip().toLowerCase(Locale.ROOT);
      Assert.isTrue(
          limit >= 1 && limit <= LONGEST,
          "The limit is " + limit + ", but must be from 1 to " + LONGEST);
      Assert.isTrue(offset >= 0, "The offset is " + offset + ", but must be 0 or more");
      Assert.isTrue(
          state.isEmpty() || STATES.containsKey(state),
          "The state is \""
              + JobNames.quote(state)
              + "\", but must be one of "
              + String.join(", ", STATES.keySet()));
    }

    private boolean matches(JobStatus job) {
      return (search.isEmpty() || job.name().toLowerCase(Locale.ROOT).contains(search))
          && STATES.getOrDefault(state, any -> true).test(job);
    }
  }

  /**
   * One job, or one family.
   *
   * @param members all of them if it stands for a family, whether they match or not
   * @param matching how many jobs of this row match
   */
  record Row(int rank, JobStatus job, List<JobStatus> members, int matching) {
    private String title() {
      return members.isEmpty() ? job.name() : requireNonNull(job.family());
    }
  }

  /**
   * An offset past the end gives the last page. A search that leaves one member shows that member.
   */
  static Listing of(List<JobStatus> all, Query query) {
    String family = query.family();
    List<Row> rows =
        all.stream()
            .filter(job -> family.isEmpty() || family.equals(job.family()))
            .collect(
                Collectors.groupingBy(
                    job ->
                        family.isEmpty()
                            ? requireNonNullElse(job.family(), job.name())
                            : job.name()))
            .values()
            .stream()
            .flatMap(alike -> fold(alike, alike.stream().filter(query::matches).toList()))
            .sorted(ORDER)
            .toList();
    int limit = query.limit();
    int first =
        query.offset() < rows.size()
            ? query.offset()
            : Math.max(0, rows.size() - 1) / limit * limit;
    return new Listing(
        rows.subList(first, Math.min(rows.size(), first + limit)), rows.size(), first);
  }

  private static Stream<Row> fold(List<JobStatus> alike, List<JobStatus> matching) {
    List<JobStatus> members = matching.size() > 1 ? alike : List.of();
    return (members.isEmpty() ? matching : members)
        .stream().min(Comparator.comparingInt(Trouble::rankOf)).stream()
            .map(worst -> new Row(Trouble.rankOf(worst), worst, members, matching.size()));
  }
}
