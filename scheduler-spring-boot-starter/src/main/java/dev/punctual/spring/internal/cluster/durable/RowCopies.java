package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.Futures;
import java.time.Clock;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows that this node follows. It reads them in batches, makes those that are missing, and
 * after each poll maintains those that need it.
 */
final class RowCopies implements Poller.Reader {
  private static final int MOST_IN_A_BATCH = 1_000;

  final StoreCalls calls;
  final Tables tables;
  final Membership members;
  final Writer writer;
  final Poller poller;
  final DurableLog log = new DurableLog();

  private final Map<String, RowCopy> copies = new ConcurrentHashMap<>();

  /** The copies that wait for something that only a poll can bring. */
  private final Set<RowCopy> watched = Collections.synchronizedSet(new LinkedHashSet<>());

  /**
   * The clock of the scheduler that was last given a job. It outlasts the jobs, whose rows go by
   * it.
   */
  volatile @Nullable Clock clockOfJobs;

  private final Newcomers newcomers;
  private final Queue<RowCopy> unread = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean reading = new AtomicBoolean();
  private final AtomicBoolean ready = new AtomicBoolean();

  /** Is told of changes to rows that this node does not follow. */
  interface Newcomers {
    void deliver(JobRow row);

    void missedChanges();
  }

  RowCopies(
      Tables tables, StoreCalls calls, Membership members, Duration idlePoll, Newcomers newcomers) {
    this.newcomers = newcomers;
    this.tables = tables;
    this.calls = calls;
    this.members = members;
    this.writer = new Writer(tables, calls, members, this::runsHere);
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

  private boolean runsHere(String id) {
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
      copy.see(row);
    } else {
      newcomers.deliver(row);
    }
  }

  @Override
  public void missedChanges() {
    unread.addAll(all());
    newcomers.missedChanges();
  }

  @Override
  public void polled(boolean concernsAll) {
    if (concernsAll) {
      all().forEach(RowCopy::changed);
    }
    if (all().stream().limit(2).anyMatch(RowCopy::goesByDatabaseClock)) {
      members.warnOfClock();
    }
    maintainWatched();
  }

  @Override
  public boolean isWaiting() {
    return !watched.isEmpty();
  }

  private void maintainWatched() {
    boolean requeues = unread.isEmpty() && !reading.get();
    for (RowCopy copy : watched()) {
      watched.remove(copy);
      removeIfDone(copy);
      if (has(copy) && copy.needsMaintenance()) {
        watched.add(copy);
        if (requeues && (copy.row() == null || copy.isBehind())) {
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

  private boolean read(List<RowCopy> batch) {
    List<RowCopy> known = batch.stream().filter(copy -> copy.row() != null).toList();
    List<JobRow> rows = tables.read(batch.stream().map(RowCopy::id).toList());
    rows.forEach(this::deliver);
    Set<String> found = rows.stream().map(JobRow::id).collect(Collectors.toSet());
    known.stream()
        .filter(copy -> !found.contains(copy.id()))
        .forEach(deleted -> deleted.written(null, null));
    batch.forEach(RowCopy::wasLookedUp);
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
    Map<RowCopy, JobRow.Past> behind = new HashMap<>();
    Set<Tables.RunKey> keys = new HashSet<>();
    for (RowCopy copy : batch) {
      JobRow row = copy.row();
      if (row != null && copy.isBehind()) {
        behind.put(copy, row.past());
        keys.add(new Tables.RunKey(row.id(), row.past().lastRun()));
        keys.add(new Tables.RunKey(row.id(), row.past().lastFailure()));
      }
    }
    Map<Tables.RunKey, EndedRun> runs = tables.endedRuns(keys);
    behind.forEach((copy, past) -> copy.summarize(past, runs));
    return true;
  }
}
