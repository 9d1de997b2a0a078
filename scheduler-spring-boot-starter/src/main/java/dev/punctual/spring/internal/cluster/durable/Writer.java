package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.Outcome;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Makes this node's changes to the rows of jobs, one transaction at a time. Whatever is asked for
 * during one goes into the next, so a crowd is written in batches and a lone job at once.
 *
 * <p>The changes that are announced must commit in the order of their numbers. Those of stored
 * members need not, so half of them have a second lane, and the database works on one batch while
 * this node prepares the other.
 */
final class Writer {
  private static final int MOST_IN_A_BATCH = 512;

  /** What became of a change. */
  enum Answer {
    /** It was made, or found to be needless. */
    DONE,
    /** Another transaction has the row. */
    LOCKED,
    /** The job has no row that can be read. */
    NO_ROW
  }

  /** A change to one job. */
  interface Operation {
    /**
     * Makes the change. If its transaction fails, it may be asked for again.
     *
     * @param run the outcome in the row of the run in progress, if this was to be locked and it has
     *     one
     */
    void apply(Edit edit, @Nullable Outcome run);
  }

  /** A change that may take a place of a limit. */
  interface Taking {
    void apply(Edit edit, LimitCounter limits);
  }

  /** Either kind of change. */
  private interface AnyChange {
    void apply(Edit edit, @Nullable Outcome run, LimitCounter limits);
  }

  /** The job that a change is for. */
  interface Subject {
    String id();

    /** Returns what it knows of its row. */
    @Nullable JobRow row();

    Edit edit(JobRow row);

    /** Tells whether its changes are not announced, and no limit ties them to those of others. */
    default boolean isIndependent() {
      return false;
    }

    /**
     * Is told what a transaction found or left, with no lock held.
     *
     * @param known what it knew of its row before the transaction
     * @param row null if there is none
     * @param edit null if nothing was stored
     */
    void written(@Nullable JobRow known, @Nullable JobRow row, @Nullable Edit edit);
  }

  private record Request(
      Subject job,
      boolean locksRun,
      @Nullable RunLimit limit,
      AnyChange change,
      CompletableFuture<Answer> answer) {}

  /** What a transaction found. */
  private record Found(
      Map<String, Edit> edits,
      Set<String> locked,
      Set<String> stored,
      Map<String, JobRow> unreadable) {}

  private final Tables tables;
  private final StoreCalls calls;
  private final Membership members;
  private final LimitCounter.LocalJobs local;

  /** Its fields are guarded by the writer's monitor. */
  private static final class Lane {
    final Deque<Request> queue = new ArrayDeque<>();
    boolean writing;
    int heldBack;
    long changes;
  }

  private final Lane main = new Lane();
  private final Lane second = new Lane();

  /**
   * By job, the edits whose transactions are not known to have been stored. One may yet be stored
   * under a number that other nodes have passed, so the next edit of such a job is stored even if
   * it changes nothing.
   */
  private final Map<String, Edit> inDoubt = new ConcurrentHashMap<>();

  /** The limits that are known to have a row. */
  private final Set<String> limitsWithRow = ConcurrentHashMap.newKeySet();

  Writer(Tables tables, StoreCalls calls, Membership members, LimitCounter.LocalJobs local) {
    this.local = local;
    this.tables = tables;
    this.calls = calls;
    this.members = members;
  }

  /**
   * Asks for a change. If the answer is a failure, it may have been made all the same.
   *
   * @param locksRun whether it needs the row of the run in progress too
   */
  CompletableFuture<Answer> write(Subject job, boolean locksRun, Operation operation) {
    return enqueue(
        new Request(
            job,
            locksRun,
            null,
            (edit, run, limits) -> operation.apply(edit, run),
            new CompletableFuture<>()));
  }

  /** Asks for a change that may take a place of a limit, if one is given. */
  CompletableFuture<Answer> writeUnder(@Nullable RunLimit limit, Subject job, Taking taking) {
    return enqueue(
        new Request(
            job,
            /* locksRun= */ false,
            limit,
            (edit, run, limits) -> taking.apply(edit, limits),
            new CompletableFuture<>()));
  }

  /**
   * Begins no transaction under a limit during some quick work, which may ask for several changes.
   */
  <T> T inOneBatch(Supplier<T> work) {
    synchronized (this) {
      main.heldBack++;
    }
    try {
      return work.get();
    } finally {
      synchronized (this) {
        main.heldBack--;
      }
      writeBatches(main);
    }
  }

  private CompletableFuture<Answer> enqueue(Request request) {
    Subject job = request.job();
    Lane lane = job.isIndependent() && job.id().hashCode() % 2 == 0 ? second : main;
    synchronized (this) {
      lane.queue.add(request);
    }
    writeBatches(lane);
    return request.answer();
  }

  /** This loops where a call that is answered at once would otherwise make it recurse. */
  private void writeBatches(Lane lane) {
    while (true) {
      List<Request> batch = new ArrayList<>();
      long change;
      synchronized (this) {
        if (lane.writing || lane.heldBack > 0 || lane.queue.isEmpty()) {
          return;
        }
        lane.writing = true;
        change = lane == main ? ++lane.changes : 0;
        while (batch.size() < MOST_IN_A_BATCH && !lane.queue.isEmpty()) {
          batch.add(lane.queue.remove());
        }
      }
      AtomicBoolean givenUp = new AtomicBoolean();
      Map<Subject, Optional<JobRow>> known = new HashMap<>();
      batch.forEach(request -> known.put(request.job(), Optional.ofNullable(request.job().row())));
      CompletableFuture<?> answered =
          calls
              .callWithPriority(members.timeout(), () -> transact(batch, change, givenUp))
              .handle(
                  (found, failure) -> {
                    givenUp.set(true);
                    try {
                      answer(batch, known, found, failure);
                    } finally {
                      synchronized (this) {
                        lane.writing = false;
                      }
                    }
                    return true;
                  });
      Futures.logFailure(answered);
      if (!answered.isDone()) {
        Futures.whenDone(answered, (done, logged) -> writeBatches(lane));
        return;
      }
    }
  }

  private Found transact(List<Request> batch, long change, AtomicBoolean givenUp) {
    members.renewIfDue();
    Map<String, Subject> jobs = new HashMap<>();
    batch.forEach(request -> jobs.put(request.job().id(), request.job()));
    Set<String> limits = limitsOf(batch);
    return tables.inTransaction(
        transaction -> {
          LimitCounter counter = new LimitCounter(transaction, limits, members, local);
          // A row that could not be locked may also have been deleted.
          limits.stream().filter(id -> !counter.hasLocked(id)).forEach(limitsWithRow::remove);
          Found found =
              new Found(new HashMap<>(), new HashSet<>(), new HashSet<>(), new HashMap<>());
          Set<String> absent = new HashSet<>(jobs.keySet());
          for (JobRow row : lockJobs(transaction, jobs)) {
            absent.remove(row.id());
            if (row.unreadable() == null) {
              Edit edit = requireNonNull(jobs.get(row.id())).edit(row);
              edit.hasMovedCheckpoint = () -> transaction.hasMovedCheckpoint(row.latestRun());
              found.edits().put(row.id(), edit);
            } else {
              found.unreadable().put(row.id(), row);
            }
          }
          found.locked().addAll(transaction.existingJobs(absent));
          // With the rows locked, no later transaction of this node can have passed this one.
          Assert.state(!givenUp.get(), "The transaction was given up on");
          Map<Tables.RunKey, Optional<Outcome>> runs = lockRuns(transaction, batch, found);
          for (Request request : batch) {
            Edit edit = found.edits().get(request.job().id());
            if (edit != null) {
              request
                  .change()
                  .apply(
                      edit,
                      runs.getOrDefault(edit.before.latestRun(), Optional.empty()).orElse(null),
                      counter);
            }
          }
          List<Edit> changed = new ArrayList<>();
          found
              .edits()
              .forEach(
                  (id, edit) -> {
                    Edit earlier = inDoubt.get(id);
                    if (earlier != null) {
                      edit.follow(earlier, transaction::endOf);
                    }
                    if (earlier != null || edit.changesAnything()) {
                      edit.isAnnounced &= change > 0;
                      changed.add(edit);
                      found.stored().add(id);
                      inDoubt.put(id, edit);
                    }
                  });
          transaction.store(changed, members.self().id(), change);
          counter.store();
          return found;
        });
  }

  /**
   * A stored member's row has been read a moment ago, and is not read again unless it has changed.
   * No two states of a row share a revision, even if the database has gone back in time.
   */
  private static List<JobRow> lockJobs(Tables.Transaction transaction, Map<String, Subject> jobs) {
    Map<String, JobRow> known = new HashMap<>();
    List<String> toRead = new ArrayList<>();
    jobs.forEach(
        (id, job) -> {
          JobRow copy = job.row();
          if (copy != null && copy.isMember() && copy.unreadable() == null) {
            known.put(id, copy);
          } else {
            toRead.add(id);
          }
        });
    List<JobRow> locked = new ArrayList<>();
    transaction
        .lockRevisions(known.keySet())
        .forEach(
            (id, revision) -> {
              JobRow copy = requireNonNull(known.get(id));
              if (copy.revision() == revision) {
                locked.add(copy);
              } else {
                toRead.add(id);
              }
            });
    locked.addAll(transaction.lockJobs(toRead));
    return locked;
  }

  /** Returns the limits that a batch needs, having seen to it that each has a row. */
  private Set<String> limitsOf(List<Request> batch) {
    Set<String> limits = new HashSet<>();
    for (Request request : batch) {
      RunLimit limit = request.limit();
      if (limit != null && limits.add(limit.id()) && !limitsWithRow.contains(limit.id())) {
        tables.createLimit(limit.id());
        limitsWithRow.add(limit.id());
      }
    }
    return limits;
  }

  /** A job whose run is locked, as by a transaction of that run, is left for later. */
  private static Map<Tables.RunKey, Optional<Outcome>> lockRuns(
      Tables.Transaction transaction, List<Request> batch, Found found) {
    Set<Tables.RunKey> wanted = new HashSet<>();
    for (Request request : batch) {
      Edit edit = found.edits().get(request.job().id());
      if (request.locksRun() && edit != null && edit.holder != null) {
        wanted.add(edit.before.latestRun());
      }
    }
    Map<Tables.RunKey, Optional<Outcome>> runs = transaction.lockRuns(wanted);
    wanted.removeAll(runs.keySet());
    for (Tables.RunKey locked : transaction.existingRuns(wanted)) {
      found.edits().remove(locked.job());
      found.locked().add(locked.job());
    }
    return runs;
  }

  private void answer(
      List<Request> batch,
      Map<Subject, Optional<JobRow>> known,
      @Nullable Found found,
      @Nullable Throwable failure) {
    if (found == null) {
      batch.forEach(
          request ->
              request.answer().completeExceptionally(Futures.causeOf(requireNonNull(failure))));
      return;
    }
    found.stored().forEach(inDoubt::remove);
    found.stored().stream()
        .limit(1)
        .forEach(id -> members.rewinds.sawStored(requireNonNull(found.edits().get(id)).after()));
    // A stored member may have several copies. Only one of them reports what an edit has done.
    Set<String> reported = new HashSet<>();
    for (Request request : batch) {
      String id = request.job().id();
      Edit edit = found.edits().get(id);
      Optional<JobRow> before = known.remove(request.job());
      if (before != null && !found.locked().contains(id)) {
        boolean stored = edit != null && found.stored().contains(id);
        JobRow row =
            edit == null ? found.unreadable().get(id) : stored ? edit.after() : edit.before;
        Edit toReport = stored && reported.add(id) ? edit : null;
        // What one job throws must not leave the rest of the batch waiting for an answer.
        Futures.runLoggingFailure(() -> request.job().written(before.orElse(null), row, toReport));
      }
      request
          .answer()
          .complete(
              edit != null
                  ? Answer.DONE
                  : found.locked().contains(id) ? Answer.LOCKED : Answer.NO_ROW);
    }
  }
}
