package dev.punctual.spring.internal.actuator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.jobs.JobStatus;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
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

  /** Has the members that match, if it stands for a family. */
  record Row(int rank, JobStatus job, List<JobStatus> members) {
    private String title() {
      return members.isEmpty() ? job.name() : requireNonNull(job.family());
    }
  }

  private static final Comparator<Row> ORDER =
      Comparator.comparingInt(Row::rank).thenComparing(Row::title, String.CASE_INSENSITIVE_ORDER);

  /**
   * An offset past the end gives the last page. A search that leaves one member shows that member.
   */
  static Listing of(List<JobStatus> all, String search, String family, int offset, int limit) {
    Assert.isTrue(
        limit >= 1 && limit <= LONGEST,
        () -> "The limit is " + limit + ", but must be from 1 to " + LONGEST);
    Assert.isTrue(offset >= 0, () -> "The offset is " + offset + ", but must be 0 or more");
    String wanted = search.strip().toLowerCase(Locale.ROOT);
    List<Row> rows =
        all.stream()
            .filter(job -> family.isEmpty() || family.equals(job.family()))
            .filter(job -> wanted.isEmpty() || job.name().toLowerCase(Locale.ROOT).contains(wanted))
            .collect(
                Collectors.groupingBy(
                    job ->
                        family.isEmpty()
                            ? requireNonNullElse(job.family(), job.name())
                            : job.name()))
            .values()
            .stream()
            .map(Listing::fold)
            .sorted(ORDER)
            .toList();
    int first = offset < rows.size() ? offset : Math.max(0, rows.size() - 1) / limit * limit;
    return new Listing(
        rows.subList(first, Math.min(rows.size(), first + limit)), rows.size(), first);
  }

  private static Row fold(List<JobStatus> alike) {
    JobStatus worst = Collections.min(alike, Comparator.comparingInt(Trouble::rankOf));
    return new Row(Trouble.rankOf(worst), worst, alike.size() == 1 ? List.of() : alike);
  }
}
