package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Gives the rows of stored members the {@link Lookup} that they should have. Release 0.3.0 does not
 * know of it, so this is the migration of all that it has stored, and of each change that it makes
 * during a rolling update. Several nodes may do it at once.
 */
final class MemberUpgrade {
  private static final int MOST_AT_ONCE = 512;

  private final DurableFamily family;
  private final RowCopies store;
  private final DueMembers due;
  private final MemberTotals totals;
  private final AtomicBoolean needed = new AtomicBoolean(true);

  MemberUpgrade(DurableFamily family, DueMembers due, MemberTotals totals) {
    this.family = family;
    this.store = family.store;
    this.due = due;
    this.totals = totals;
  }

  void missedChanges() {
    needed.set(true);
  }

  /** It follows a poll, since the next polls bring each change that it does not find. */
  void upgradeAllIfNeeded() {
    if (needed.getAndSet(false)) {
      upgrade(() -> store.tables.members().announced(family.name.shown()));
    }
  }

  /** Tells the nodes of 0.3.0 of a put or a remove, which only the writer can. */
  void announce(JobRow row) {
    Futures.whenDone(
        due.newCopy(row).write(/* locksRun= */ false, (edit, run) -> edit.isForced = true),
        (answer, failure) -> {
          if (failure != null || answer == Writer.Answer.LOCKED) {
            store.calls.afterWhileStarted(Poller.INTERVAL, () -> announce(row));
          }
        });
  }

  /** Goes through some rows in the background, and tries again until each has been seen to. */
  private void upgrade(Supplier<List<String>> ids) {
    Futures.whenDone(
        store.calls.callAside(StoreCalls.LONGEST_WAIT, ids),
        (found, failure) -> {
          if (found == null) {
            tryAgain(ids, requireNonNull(failure));
          } else {
            upgradeFrom(found, 0);
          }
        });
  }

  void upgradeFrom(List<String> ids, int from) {
    if (from >= ids.size()) {
      return;
    }
    List<String> some = List.copyOf(ids.subList(from, Math.min(ids.size(), from + MOST_AT_ONCE)));
    Futures.whenDone(
        store
            .calls
            .callAside(StoreCalls.LONGEST_WAIT, () -> store.tables.read(some))
            .thenCompose(
                rows ->
                    CompletableFuture.allOf(
                        rows.stream()
                            .filter(JobRow::isMember)
                            .map(this::upgrade)
                            .toArray(CompletableFuture<?>[]::new))),
        (done, failure) -> {
          if (failure != null) {
            tryAgain(() -> ids.subList(from, ids.size()), failure);
          } else if (from + MOST_AT_ONCE < ids.size()) {
            store.calls.after(Duration.ZERO, () -> upgradeFrom(ids, from + MOST_AT_ONCE));
          }
        });
  }

  /** Completes, and never fails, once the row has been written or is left for later. */
  CompletableFuture<?> upgrade(JobRow row) {
    totals.saw(row);
    StoredMember copy = due.newCopy(row);
    if (row.unreadable() != null) {
      store.log.warn(
          family.name,
          "Job "
              + copy.name.shown()
              + " is stored, but cannot run on this node. "
              + row.unreadable(),
          store.calls.nowNanos());
    }
    if (row.unreadable() != null || copy.edit(row).lookup().equals(row.lookup())) {
      due.offer(row);
      return CompletableFuture.completedFuture(true);
    }
    return copy.write(/* locksRun= */ false, (edit, run) -> {})
        .handle(
            (answer, failure) -> {
              if (failure != null || answer == Writer.Answer.LOCKED) {
                store.calls.after(Poller.INTERVAL, () -> upgrade(() -> List.of(row.id())));
              }
              return true;
            });
  }

  private void tryAgain(Supplier<List<String>> ids, Throwable failure) {
    store.log.warn(
        family.name,
        "The members of family "
            + family.name.shown()
            + " could not be checked for an upgrade; trying again: "
            + StoreFailures.describe(failure),
        store.calls.nowNanos());
    store.calls.afterWhileStarted(StoreCalls.LONGEST_WAIT, () -> upgrade(ids));
  }
}
