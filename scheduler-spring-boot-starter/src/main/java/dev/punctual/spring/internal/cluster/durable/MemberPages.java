package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobSearch;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.jobs.JobStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Lists a family's stored members: first those that are running, then those in trouble, and then
 * the others. Each method waits for the database.
 */
final class MemberPages {
  /** More members than this are listed by their time, which an index gives with no sorting. */
  private static final int MOST_SORTED_BY_NAME = 10_000;

  private final DurableFamily family;
  private final RowCopies store;
  private final DueMembers due;
  private final MemberTotals totals;

  MemberPages(DurableFamily family, DueMembers due, MemberTotals totals) {
    this.family = family;
    this.store = family.store;
    this.due = due;
    this.totals = totals;
  }

  /** Returns the jobs of some rows, with their latest runs. */
  List<Job> jobsOf(List<JobRow> rows) {
    List<DueMembers.Member> members = rows.stream().map(due::memberOf).toList();
    store.summarize(members.stream().map(DueMembers.Member::copy).toList());
    return members.stream().map(DueMembers.Member::job).toList();
  }

  /**
   * Returns one page.
   *
   * @param members how many the family had a moment ago, which saves counting a large one again
   */
  StoredFamily.Page read(JobSearch search, long offset, int limit, long members) {
    MemberTables tables = store.tables.members();
    List<Job> running = running(search);
    MemberTables.Query troubled = queryOf(search, /* inTrouble= */ true);
    MemberTables.Query others = queryOf(search, /* inTrouble= */ false);
    long inTrouble = troubled == null ? 0 : tables.count(troubled);
    boolean isLarge = members > MOST_SORTED_BY_NAME;
    long total =
        isLarge && search.equals(JobSearch.ALL)
            ? members
            : running.size() + inTrouble + (others == null ? 0 : tables.count(others));
    long start = JobSearch.startOfPage(offset, limit, total);

    List<Job> page = new ArrayList<>(running.stream().skip(start).limit(limit).toList());
    long skipped = Math.max(0, start - running.size());
    if (troubled != null && page.size() < limit && skipped < inTrouble) {
      page.addAll(jobsOf(tables.page(troubled, !isLarge, skipped, limit - page.size())));
    }
    if (others != null && page.size() < limit && running.size() + inTrouble < total) {
      page.addAll(
          jobsOf(
              tables.page(
                  others, !isLarge, Math.max(0, skipped - inTrouble), limit - page.size())));
    }
    return new StoredFamily.Page(page, total, start);
  }

  /** They are few, and only their status tells which are stuck. */
  private List<Job> running(JobSearch search) {
    List<String> ids =
        store
            .tables
            .members()
            .due(family.name.shown(), Lookup.RUNNING, StoredFamily.MOST_RETURNED)
            .stream()
            .map(MemberTables.Due::id)
            .toList();
    return jobsOf(
            ids.isEmpty()
                ? List.of()
                : store.tables.read(ids).stream().filter(JobRow::isMember).toList())
        .stream()
        .map(job -> Map.entry(job, job.status()))
        .filter(job -> search.matches(job.getValue()))
        .sorted(
            Map.Entry.comparingByValue(
                Comparator.comparingInt(Trouble::rankOf).thenComparing(JobStatus::name)))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Returns null if no member that is not running can match. */
  private MemberTables.@Nullable Query queryOf(JobSearch search, boolean inTrouble) {
    JobSearch.State state = search.state();
    MemberTables.Selection selection =
        state == null
            ? MemberTables.Selection.ALL
            : switch (state) {
              case TROUBLE -> inTrouble ? MemberTables.Selection.ALL : MemberTables.Selection.LATE;
              case FAILING -> inTrouble ? MemberTables.Selection.FAILING : null;
              case GAPS -> MemberTables.Selection.WITH_GAPS;
              case PAUSED ->
                  family.isPaused() ? MemberTables.Selection.ALL : MemberTables.Selection.PAUSED;
              case DISABLED -> family.settings.disabled() ? MemberTables.Selection.ALL : null;
              case RUNNING -> null;
            };
    return selection == null
        ? null
        : new MemberTables.Query(
            family.name.shown(),
            selection,
            inTrouble,
            search.text().toLowerCase(Locale.ROOT),
            totals.lateBefore());
  }
}
