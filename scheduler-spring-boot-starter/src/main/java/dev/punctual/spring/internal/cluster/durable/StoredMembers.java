package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.observe.actuator.Page;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobSearch;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.support.Batches;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** What the application does with the stored members of one family, and what it asks of them. */
final class StoredMembers implements StoredFamily {
  private static final Duration TIME_TO_LIST = Duration.ofMinutes(1);
  private static final int MOST_REPAIRED_AT_ONCE = 512;

  final DueMembers due;
  final MemberTotals totals;
  final MemberUpgrade upgrade;

  private final DurableFamily family;
  private final RowCopies store;
  private final Function<JobName, String> ids;
  private final MemberPages pages;
  private final Job standIn;

  /**
   * Creates it, with no query.
   *
   * @param gates gives all gates of a member, from that of its row
   */
  StoredMembers(
      StoredMember.Shared shared,
      MemberJobs jobs,
      Function<Gate, List<Gate>> gates,
      Function<JobName, String> ids) {
    this.family = shared.family();
    this.store = family.store;
    this.ids = ids;
    this.totals = new MemberTotals(family, shared.part() == Part.WORKER);
    this.due = new DueMembers(shared, jobs, gates, totals::saw);
    this.pages = new MemberPages(family, due, totals);
    this.upgrade = new MemberUpgrade(family, due, totals);
    this.standIn = due.show(due.newCopy(family.id(), name()));
  }

  @Override
  public String name() {
    return family.name.shown();
  }

  // Changes.

  @Override
  public void put(String key, Timetable schedule, Runnable whenDone) {
    Timetable stored = ScheduleText.asStored(schedule);
    change(key, edit -> edit.putMember(nameOf(key), stored), whenDone);
  }

  /**
   * A key that is absent gets a row too, since on MySQL a lock of no row would lock its neighbours.
   */
  @Override
  public void remove(String key, Runnable whenDone) {
    change(key, Edit::removeMember, whenDone);
  }

  private void change(String key, Consumer<Edit> change, Runnable whenDone) {
    MemberTables.CallersTransaction callers = callersTransaction();
    if (callers != null) {
      callers.whenCommitted(followUp(change(callers, key, change)));
      callers.whenCommitted(whenDone);
      return;
    }
    new Commands(family)
        .await(
            "the change to " + nameOf(key) + " may not have been made",
            () -> changeSoon(key, change));
    whenDone.run();
  }

  private MemberTables.@Nullable CallersTransaction callersTransaction() {
    return store.tables.members().callersTransaction(store.members.self());
  }

  /** Makes a change in a transaction of its own. */
  CompletableFuture<?> changeSoon(String key, Consumer<Edit> change) {
    return store
        .calls
        .callAside(store.members.timeout(), () -> changeAlone(key, change))
        .thenAccept(edit -> followUp(edit).run());
  }

  private Edit changeAlone(String key, Consumer<Edit> change) {
    return store.tables.members().inOwnTransaction(own -> change(own, key, change));
  }

  /** Most keys are new, so it begins with the insert. */
  private Edit change(MemberTables.Transaction transaction, String key, Consumer<Edit> change) {
    StoredMember copy = due.newCopy(idOf(key), nameOf(key));
    for (int round = 0; round < 3; round++) {
      Edit edit =
          copy.edit(
              copy.newRow(
                      new JobRow.Role(JobRow.Kind.REMOVED, nameOf(key)),
                      IntervalTimetable.NONE,
                      null)
                  .row());
      change.accept(edit);
      if (transaction.insert(new Tables.NewJob(copy.name, edit.after()))) {
        return edit;
      }
      JobRow locked = transaction.lock(copy.id());
      if (locked != null) {
        Assert.state(
            locked.unreadable() == null,
            () -> "Job " + nameOf(key) + " cannot be changed. " + locked.unreadable());
        edit = copy.edit(locked);
        change.accept(edit);
        if (edit.changesAnything()) {
          transaction.store(edit);
        }
        return edit;
      }
      // The row was that of a former member and has just been swept, or is too new to be seen.
    }
    throw new IllegalStateException(
        "Job "
            + nameOf(key)
            + " was put by another transaction after this one began. Try this one again");
  }

  /**
   * Returns what tells this node of a change once that is committed. A transaction may put a
   * million members, so this mostly keeps no more than an id.
   */
  private Runnable followUp(Edit edit) {
    if (!edit.changesAnything()) {
      return () -> {};
    }
    JobRow row = edit.after();
    if (row.holder() == null && !edit.losesSlots() && !edit.isAnnounced) {
      String id = row.id();
      long dueAt = row.dueAt();
      return () -> due.expect(id, dueAt);
    }
    return () -> {
      StoredMember copy = due.newCopy(row);
      due.show(copy); // Its series tells the listeners of the slots that were lost.
      copy.report(edit);
      // Release 0.3.0 could not read a one-off.
      if (edit.isAnnounced && !(row.state().configured() instanceof OneOffTimetable)) {
        upgrade.announce(row);
      }
    };
  }

  // Questions.

  @Override
  public Set<String> keys() {
    Function<MemberTables.Transaction, List<String>> query =
        open -> open.namesOf(name(), MOST_RETURNED + 1);
    MemberTables.Transaction callers = callersTransaction();
    List<String> names =
        callers != null
            ? query.apply(callers)
            : list(() -> store.tables.members().inOwnTransaction(query));
    requireFew(names.size());
    return names.stream()
        .map(name -> name.substring(name().length() + 1))
        .collect(Collectors.toSet());
  }

  private void requireFew(long members) {
    Assert.state(
        members <= MOST_RETURNED,
        () ->
            "The family "
                + name()
                + " has over 100,000 members, and no call returns more. Ask for one with Jobs.get(\""
                + name()
                + ":<key>\"), or for pages at /actuator/punctual?family="
                + name());
  }

  @Override
  public @Nullable Job find(String key) {
    String id = idOf(key);
    MemberTables.CallersTransaction callers = callersTransaction();
    if (callers != null && callers.hasLocked(id)) {
      return findIn(callers, key);
    }
    DueMembers.Member held = due.held(id);
    if (held != null && store.members.error() != null) {
      return held.job();
    }
    List<Job> found =
        await(
            "its member " + key + " cannot be read",
            store.members.timeout(),
            () ->
                pages.jobsOf(
                    store.tables.read(List.of(id)).stream().filter(this::canBeFound).toList()));
    return found.isEmpty() ? null : found.get(0);
  }

  /** The run of a member that was removed can still be stopped. */
  private boolean canBeFound(JobRow row) {
    return row.isMember()
        || row.role().kind() == JobRow.Kind.FINISHED
        || (row.holder() != null && due.held(row.id()) != null);
  }

  /**
   * A member that a transaction has put is read and changed in that one, which has its row locked.
   */
  private @Nullable Job findIn(MemberTables.CallersTransaction callers, String key) {
    JobRow row = callers.lock(idOf(key));
    if (row == null || !row.isMember()) {
      return null;
    }
    StoredMember copy = due.newCopy(row);
    copy.sendChangesTo(
        operation -> {
          Edit edit = change(callers, key, locked -> operation.apply(locked, null));
          callers.whenCommitted(followUp(edit));
          copy.startWith(edit.after());
        });
    return due.show(copy);
  }

  @Override
  public List<Job> all() {
    requireFew(totals().jobs);
    List<JobRow> rows = list(() -> store.tables.members().all(name(), MOST_RETURNED + 1));
    requireFew(rows.size());
    return list(() -> pages.jobsOf(rows));
  }

  @Override
  public Page page(JobSearch search, long offset, int limit) {
    long members = totals().jobs;
    String text = search.text();
    if ((name() + ":").toLowerCase(Locale.ROOT).contains(text.toLowerCase(Locale.ROOT))) {
      return list(() -> pages.read(new JobSearch("", search.state()), offset, limit, members));
    }
    Page matching =
        members > MOST_SEARCHED
            ? Page.EMPTY
            : list(() -> pages.read(search, offset, limit, members));
    // A whole key is found by its index, and also once its one-off has finished.
    String key = text.startsWith(name() + ":") ? text.substring(name().length() + 1) : text;
    Job exact = matching.total() == 0 && JobNames.isKey(key) ? find(key) : null;
    return exact != null && search.matches(exact.status())
        ? new Page(List.of(exact), 1, 0)
        : matching;
  }

  @Override
  public long repairFailed(ChangeNote note) {
    List<String> failed = list(() -> store.tables.members().failed(name(), MOST_RETURNED));
    AtomicLong asked = new AtomicLong();
    for (List<String> some : Batches.of(failed, MOST_REPAIRED_AT_ONCE)) {
      List<JobRow> rows = list(() -> store.tables.read(some));
      new Commands(family)
          .await(
              "only " + asked + " of its failed members may have been asked for",
              () ->
                  CompletableFuture.allOf(
                      rows.stream()
                          .map(row -> repairFailed(row, note, asked))
                          .toArray(CompletableFuture<?>[]::new)));
    }
    if (asked.get() > 0) {
      new Commands(family).apply((edit, run) -> edit.notes.add(note.aboutMembers(asked.get())));
    }
    return asked.get();
  }

  /** The locked row decides, so a member that has succeeded meanwhile is left alone. */
  private CompletableFuture<?> repairFailed(JobRow row, ChangeNote note, AtomicLong asked) {
    AtomicBoolean hasFailed = new AtomicBoolean();
    return due.newCopy(row)
        .write(
            /* locksRun= */ false,
            (edit, run) -> {
              Instant slot = edit.before.isMember() ? edit.state.failedSlot() : null;
              hasFailed.set(slot != null);
              if (slot != null) {
                edit.apply(note.toRepair(List.of(slot)));
              }
            })
        .thenAccept(
            answer -> asked.addAndGet(answer == Writer.Answer.DONE && hasFailed.get() ? 1 : 0));
  }

  @Override
  public Job standIn() {
    return standIn;
  }

  @Override
  public List<Job> active() {
    return due.held().stream()
        .filter(
            member ->
                member.copy().sharedStatus().runningOn() != null
                    || (member.copy().storeError() != null && store.members.error() == null))
        .map(DueMembers.Member::job)
        .toList();
  }

  @Override
  public JobTotals troubles() {
    return withActive(totals.troubles());
  }

  @Override
  public JobTotals totals() {
    return withActive(totals.totals());
  }

  private JobTotals withActive(JobTotals sum) {
    sum.addPresentOf(standIn.status());
    for (Job job : active()) {
      JobStatus status = job.status();
      sum.addPresentOf(status);
      sum.repeats |= status.repeats();
    }
    return sum;
  }

  private <T> T list(Supplier<T> query) {
    return await("its members cannot be read", TIME_TO_LIST, query);
  }

  private <T> T await(String consequence, Duration timeout, Supplier<T> call) {
    return new Commands(family).await(consequence, () -> store.calls.callAside(timeout, call));
  }

  private String idOf(String key) {
    return ids.apply(new JobName(nameOf(key), nameOf(key), name()));
  }

  private String nameOf(String key) {
    return name() + ":" + key;
  }
}
