package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.Futures;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows that this node follows. It reads them in batches, makes those that are missing, and
 * after each poll maintains those that need it.
 */
final class RowCopies implements Poller.Reader, LimitCounter.LocalJobs {
  private static final int MOST_IN_A_BATCH = 1_000;

  final StoreCalls calls;
  final Tables tables;
  final Membership members;
  final Writer writer;
  final Poller poller;
  final DurableLog log = new DurableLog();
  final OldHistory oldHistory;

  private final Map<String, RowCopy> copies = new ConcurrentHashMap<>();

  /** The copies that wait for something that only a poll can bring. */
  private final Set<RowCopy> watched = Collections.synchronizedSet(new LinkedHashSet<>());

  /**
   * The clock of the scheduler that was last given a job. It outlasts the jobs, whose rows go by
   * it.
   */
  volatile @Nullable Clock clockOfJobs;

  private final Families families;
  private final Queue<RowCopy> unread = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean reading = new AtomicBoolean();
  private final AtomicBoolean ready = new AtomicBoolean();

  /** The families whose members are stored. This node follows only a few of their rows. */
  interface Families {
    List<String> names();

    /** Another node has announced a change to the row of a member. */
    void deliver(JobRow member);

    /** Some of those may have been missed. */
    void missedChanges();

    /** A poll has shown when each family has its first member due. */
    void polled(Map<String, Long> firstDue);

    /** Returns for how long none of them needs a poll. */
    Duration timeUntilNeeded();
  }

  RowCopies(
      Tables tables, StoreCalls calls, Membership members, Duration idlePoll, Families families) {
    this.families = families;
    this.tables = tables;
    this.calls = calls;
    this.members = members;
    this.oldHistory = new OldHistory(tables, calls);
    this.writer = new Writer(tables, calls, members, this);
    this.poller = new Poller(tables, calls, members, idlePoll, this);
  }

  /** The application is ready, or has had a minute for that. */
  void markReady() {
    if (!ready.getAndSet(true)) {
      all().forEach(RowCopy::changed);
      maintainWatched();
    }
  }

  boolean isReady() {
    return ready.get();
  }

  void add(RowCopy copy) {
    copies.put(copy.id(), copy);
    members.renewOftenEnoughFor(copy.settings.lease());
    unread.add(copy);
    poller.begin();
    readSome();
    watch(copy);
  }

  /** Follows a copy that has just been read. */
  void addAsRead(RowCopy copy) {
    copies.put(copy.id(), copy);
  }

  /** Returns the time on the clock that the jobs go by. */
  Instant nowOfJobs() {
    Clock ofJobs = clockOfJobs;
    return ofJobs == null ? members.clock.now() : members.clock.nowFor(ofJobs);
  }

  void removeIfDone(RowCopy copy) {
    // It is asked inside the map, so that a job that is opened again meanwhile stays.
    copies.computeIfPresent(
        copy.id(), (id, known) -> known == copy && copy.isDone() ? null : known);
  }

  void remove(RowCopy copy) {
    copies.remove(copy.id(), copy);
  }

  @Nullable RowCopy get(String id) {
    return copies.get(id);
  }

  @Override
  public boolean hasRunInProgress(String id) {
    RowCopy copy = copies.get(id);
    return copy != null && copy.hasRunInProgress();
  }

  @Override
  public boolean runsHere(String id) {
    RowCopy copy = copies.get(id);
    return copy != null && copy.runsHere();
  }

  boolean has(RowCopy copy) {
    return copies.get(copy.id()) == copy;
  }

  Collection<RowCopy> all() {
    return copies.values();
  }

  List<RowCopy> watched() {
    return List.copyOf(watched);
  }

  void watch(RowCopy copy) {
    if (watched.add(copy)) {
      poller.pollSoon();
    }
  }

  @Override
  public void deliver(JobRow row) {
    RowCopy copy = copies.get(row.id());
    if (copy != null) {
      members.rewinds.sawStored(row);
      copy.see(row);
    }
    if (row.isMember()) {
      families.deliver(row);
    }
  }

  @Override
  public void missedChanges() {
    all().forEach(RowCopy::doubt);
    unread.addAll(all());
    families.missedChanges();
  }

  @Override
  public void missing(Set<String> ids) {
    ids.stream().map(copies::get).filter(Objects::nonNull).forEach(unread::add);
  }

  @Override
  public List<String> storedFamilies() {
    return families.names();
  }

  @Override
  public void polled(boolean concernsAll, Map<String, Long> firstDue) {
    if (concernsAll) {
      all().forEach(RowCopy::changed);
    }
    if (all().stream().limit(2).anyMatch(RowCopy::goesByDatabaseClock)) {
      members.warnOfClock();
    }
    maintainWatched();
    families.polled(firstDue);
  }

  @Override
  public Duration timeUntilNeeded() {
    return watched.isEmpty() ? families.timeUntilNeeded() : Duration.ZERO;
  }

  private void maintainWatched() {
    boolean requeues = unread.isEmpty() && !reading.get();
    for (RowCopy copy : watched()) {
      watched.remove(copy);
      removeIfDone(copy);
      if (has(copy) && copy.needsMaintenance()) {
        watched.add(copy);
        if (requeues && copy.needsReading()) {
          unread.add(copy);
        }
        copy.maintain();
      }
    }
    readSome();
  }

  /** Works through the copies that need their row or their latest runs read, a batch at a time. */
  private void readSome() {
    if (!poller.isInTouch() || unread.isEmpty() || !reading.compareAndSet(false, true)) {
      return;
    }
    List<RowCopy> batch =
        Stream.generate(unread::poll)
            .limit(MOST_IN_A_BATCH)
            .takeWhile(Objects::nonNull)
            .filter(this::has)
            .distinct()
            .toList();
    Futures.whenDone(
        calls.call(StoreCalls.LONGEST_WAIT, () -> read(batch)),
        (done, failure) -> {
          reading.set(false);
          if (failure != null) {
            batch.stream()
                .filter(copy -> copy.row() == null)
                .forEach(copy -> copy.noteFailure(StoreFailures.describe(failure)));
            poller.pollSoon();
          }
          readSome();
        });
  }

  /** Makes some copies show what the database has. Waits for it. */
  void refresh(List<? extends RowCopy> some) {
    Map<RowCopy, Optional<JobRow>> before = new LinkedHashMap<>();
    some.forEach(copy -> before.put(copy, Optional.ofNullable(copy.row())));
    Map<String, JobRow> found = new HashMap<>();
    tables.read(some.stream().map(RowCopy::id).toList()).forEach(row -> found.put(row.id(), row));
    before.forEach((copy, known) -> copy.wasRead(known.orElse(null), found.get(copy.id())));
  }

  private boolean read(List<RowCopy> batch) {
    refresh(batch);
    List<Tables.NewJob> missing =
        batch.stream()
            .filter(copy -> copy.row() == null)
            .map(RowCopy::asNew)
            .filter(Objects::nonNull)
            .toList();
    if (!missing.isEmpty()) {
      tables.create(missing);
      tables.read(missing.stream().map(job -> job.row().id()).toList()).forEach(this::deliver);
    }
    summarize(batch.stream().filter(RowCopy::showsLatestRuns).toList());
    return true;
  }

  /** Reads the latest runs of some copies, as far as they lack them. Waits for the database. */
  void summarize(List<? extends RowCopy> some) {
    Map<RowCopy, JobRow.Past> behind = new HashMap<>();
    Set<Tables.RunKey> keys = new HashSet<>();
    for (RowCopy copy : some) {
      JobRow row = copy.row();
      if (row != null && copy.isBehind()) {
        behind.put(copy, row.past());
        keys.add(new Tables.RunKey(row.id(), row.past().lastRun()));
        keys.add(new Tables.RunKey(row.id(), row.past().lastFailure()));
      }
    }
    Map<Tables.RunKey, EndedRun> runs = tables.endedRuns(keys);
    behind.forEach((copy, past) -> copy.summarize(past, runs));
  }
}
