package dev.punctual.spring.internal.observe.actuator;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobSearch;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * One page of the jobs, with those in trouble first. Each family is one row, for which its worst
 * member stands, unless the members of one family are asked for.
 *
 * @param total how many rows match, on all pages
 * @param offset how many of them come before this page
 */
record Listing(List<Row> rows, long total, long offset) {
  static final int LONGEST = 500;

  private static final Comparator<Row> ORDER =
      Comparator.comparingInt(Row::rank).thenComparing(Row::title, String.CASE_INSENSITIVE_ORDER);

  /** What is asked for. Text that is empty narrows nothing. */
  record Query(JobSearch search, String family, int offset, int limit) {
    Query {
      Assert.isTrue(
          limit >= 1 && limit <= LONGEST,
          "The limit is " + limit + ", but must be from 1 to " + LONGEST);
      Assert.isTrue(offset >= 0, "The offset is " + offset + ", but must be 0 or more");
    }

    Query(String search, String family, String state, int offset, int limit) {
      this(
          new JobSearch(search.strip(), stateOf(state.strip().toLowerCase(Locale.ROOT))),
          family,
          offset,
          limit);
    }

    private static JobSearch.@Nullable State stateOf(String word) {
      List<String> words = Stream.of(JobSearch.State.values()).map(Words::of).toList();
      Assert.isTrue(
          word.isEmpty() || words.contains(word),
          "The state is \""
              + JobNames.quote(word)
              + "\", but must be one of "
              + String.join(", ", words));
      return word.isEmpty() ? null : Words.parse(JobSearch.State.class, word);
    }
  }

  /** A job, and its status at one moment. */
  record Seen(Job job, JobStatus status) {
    Seen(Job job) {
      this(job, job.status());
    }

    private int rank() {
      return Trouble.rankOf(status);
    }
  }

  /**
   * One job, or one family.
   *
   * @param members the totals of all of them if it stands for a family, whether they match or not
   * @param matching how many jobs of this row match
   */
  record Row(int rank, Seen shown, @Nullable JobTotals members, long matching) {
    private Row(Seen shown, @Nullable JobTotals members, long matching) {
      this(shown.rank(), shown, members, matching);
    }

    private String title() {
      return members == null ? shown.status().name() : shown.job().sharedName();
    }
  }

  /**
   * An offset past the end gives the last page. A search that leaves one member shows that member.
   */
  static Listing of(List<Seen> inMemory, Collection<StoredFamily> stored, Query query) {
    String family = query.family();
    for (StoredFamily each : stored) {
      if (each.name().equals(family)) {
        StoredFamily.Page page = pageOf(each, query.search(), query.offset(), query.limit());
        return new Listing(
            page.members().stream().map(job -> new Row(new Seen(job), null, 1)).toList(),
            page.total(),
            page.offset());
      }
    }
    Stream<Row> ofMemory =
        inMemory.stream()
            .filter(seen -> family.isEmpty() || family.equals(seen.status().family()))
            .collect(
                Collectors.groupingBy(
                    seen -> family.isEmpty() ? seen.job().sharedName() : seen.job().name()))
            .values()
            .stream()
            .flatMap(alike -> fold(alike, query.search()));
    Stream<Row> ofStore =
        family.isEmpty()
            ? stored.stream().flatMap(each -> fold(each, query.search()))
            : Stream.empty();
    List<Row> rows = Stream.concat(ofMemory, ofStore).sorted(ORDER).toList();
    long first = JobSearch.startOfPage(query.offset(), query.limit(), rows.size());
    return new Listing(rows.stream().skip(first).limit(query.limit()).toList(), rows.size(), first);
  }

  private static Stream<Row> fold(List<Seen> alike, JobSearch search) {
    List<Seen> matching = alike.stream().filter(seen -> search.matches(seen.status())).toList();
    if (matching.size() <= 1) {
      return matching.stream().map(seen -> new Row(seen, null, 1));
    }
    JobTotals members = JobTotals.of(alike.stream().map(Seen::status).toList());
    return Stream.of(
        new Row(
            Collections.min(alike, Comparator.comparingInt(Seen::rank)), members, matching.size()));
  }

  private static Stream<Row> fold(StoredFamily family, JobSearch search) {
    StoredFamily.Page matching = pageOf(family, search, 0, 1);
    if (matching.total() <= 1 || matching.members().isEmpty()) {
      return matching.members().stream().map(job -> new Row(new Seen(job), null, 1));
    }
    JobTotals members = family.totals();
    boolean hasTrouble =
        Stream.of(Trouble.values()).anyMatch(trouble -> members.count(trouble) > 0);
    List<Job> worst =
        hasTrouble
            ? pageOf(family, new JobSearch("", JobSearch.State.TROUBLE), 0, 1).members()
            : List.of();
    return Stream.of(
        new Row(
            new Seen((worst.isEmpty() ? matching.members() : worst).get(0)),
            members,
            matching.total()));
  }

  /** While its store is down, a family is one row that says so, whatever is searched for. */
  private static StoredFamily.Page pageOf(
      StoredFamily family, JobSearch search, int offset, int limit) {
    try {
      return family.page(search, offset, limit);
    } catch (StoreUnavailableException down) {
      return new StoredFamily.Page(List.of(family.standIn()), 1, 0);
    }
  }
}
