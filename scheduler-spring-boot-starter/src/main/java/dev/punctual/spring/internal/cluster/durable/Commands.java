package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** What the application asks of a durable job. */
final class Commands {
  /** Longer than another node may act on what it last read. */
  private static final Duration LONGEST_WAIT = Membership.FRESHNESS.plusSeconds(1);

  private static final Duration AGAIN = Duration.ofMillis(50);

  private final RowCopy job;
  private final RowCopies store;

  Commands(RowCopy job) {
    this.job = job;
    this.store = job.store;
  }

  List<PastRun> history(Span slots, int limit) {
    return query(
        "its history cannot be read", () -> store.tables.history().runs(job.id(), slots, limit));
  }

  List<JobChange> changes(int limit) {
    return query(
        "its changes cannot be read", () -> store.tables.history().changes(job.id(), limit));
  }

  /** Makes a call that no other job waits for, and waits for it. */
  <T> T query(String consequence, Supplier<T> call) {
    return await(consequence, () -> store.calls.callAside(store.members.timeout(), call));
  }

  void apply(Event event, @Nullable ChangeNote note) {
    await("the change may not have been made", () -> send(event, note));
  }

  void apply(Writer.Operation operation) {
    await("the change may not have been made", () -> change(operation, false));
  }

  /** Completes once the event holds on every node. */
  CompletableFuture<Boolean> send(Event asked, @Nullable ChangeNote note) {
    Event event =
        asked instanceof Event.Reschedule change && change.schedule() != null
            ? new Event.Reschedule(ScheduleText.asStored(change.schedule()))
            : asked;
    return change(
        (edit, run) -> {
          edit.apply(event);
          Optional.ofNullable(note).ifPresent(edit.notes::add);
        },
        event == Event.PAUSE);
  }

  /** Asks for those of some slots that the locked row shows to have no success, and gives them. */
  CompletableFuture<List<Instant>> repair(List<Instant> slots, ChangeNote note) {
    AtomicReference<List<Instant>> wanted = new AtomicReference<>(List.of());
    Writer.Operation ask =
        (edit, run) -> {
          List<Instant> lacking = slots.stream().filter(edit.state::lacksSuccess).toList();
          if (!lacking.isEmpty()) {
            edit.apply(note.toRepair(lacking));
            edit.notes.add(note.about(lacking));
          }
          wanted.set(lacking);
        };
    return change(ask, false).thenApply(stored -> wanted.get());
  }

  /**
   * Completes once a change is stored.
   *
   * @param pauses whether to wait also until no node can start a run that the change has paused
   */
  CompletableFuture<Boolean> change(Writer.Operation operation, boolean pauses) {
    Consumer<Writer.Operation> otherWay = job.otherWay();
    if (otherWay != null) {
      otherWay.accept(operation);
      return CompletableFuture.completedFuture(true);
    }
    return until(
            LONGEST_WAIT,
            () ->
                job.row() == null
                    ? CompletableFuture.completedFuture(false)
                    : job.write(false, operation).thenApply(Writer.Answer.DONE::equals))
        .thenCompose(
            stored -> {
              Assert.state(
                  stored,
                  () ->
                      requireNonNullElse(
                          job.storeError(),
                          job.row() == null
                              ? "It has no row yet, because no worker has it"
                              : "Its row is locked"));
              return pauses
                  ? until(LONGEST_WAIT, this::hasNoRunThatMayStart)
                  : CompletableFuture.completedFuture(true);
            });
  }

  /**
   * Another node that took a run before the pause may not have started it yet. It gives the run
   * back when it reads of the pause, and starts none unless it has read the database lately.
   */
  private CompletableFuture<Boolean> hasNoRunThatMayStart() {
    JobRow row = job.row();
    JobRow.Holder holder = row == null || !row.state().paused() ? null : row.holder();
    if (holder == null || holder.started() || holder.node().equals(store.members.self().id())) {
      return CompletableFuture.completedFuture(true);
    }
    return store
        .calls
        .callWithPriority(store.members.timeout(), () -> store.tables.read(List.of(job.id())))
        .thenApply(
            rows -> {
              rows.forEach(job::see);
              return false;
            });
  }

  /** Asks again and again, and answers false if the time is up first. */
  CompletableFuture<Boolean> until(Duration left, Supplier<CompletableFuture<Boolean>> question) {
    long startNanos = store.calls.nowNanos();
    return question
        .get()
        .thenCompose(
            yes -> {
              if (yes || left.isNegative()) {
                return CompletableFuture.completedFuture(yes);
              }
              return store
                  .calls
                  .delay(AGAIN)
                  .thenCompose(
                      due -> until(left.minusNanos(store.calls.nowNanos() - startNanos), question));
            });
  }

  <T> T await(String consequence, Supplier<CompletableFuture<T>> call) {
    return await(
        store, "The store of job " + job.name.shown() + " is down, so " + consequence + ": ", call);
  }

  /**
   * Waits for a call to the database, unless that is known to be down.
   *
   * @param failing begins the message of a failure
   */
  static <T> T await(RowCopies store, String failing, Supplier<CompletableFuture<T>> call) {
    String known = store.members.error();
    if (known != null) {
      throw new StoreUnavailableException(failing + known, null);
    }
    try {
      return store.calls.await(call.get());
    } catch (CompletionException failure) {
      store.poller.pollSoon();
      throw new StoreUnavailableException(
          failing + StoreFailures.describe(failure), failure.getCause());
    }
  }
}
