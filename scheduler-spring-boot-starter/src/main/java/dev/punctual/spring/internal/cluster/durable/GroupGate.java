package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The turns of an exclusive group among the nodes, each of which sends one run at a time. A node
 * that finds the group taken enters itself as next, so the holder cannot take it again ahead of
 * that one.
 */
final class GroupGate implements Gate {
  private static final Backoff PAUSES = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

  private static final AtomicLong TICKETS = new AtomicLong();

  private final String id;
  private final String name;
  private final Duration lease;
  private final RowCopies store;

  /** The ticket that had the group when this gate last asked. */
  private volatile @Nullable String lastHolder;

  GroupGate(RowCopies store, String id, String name, Duration lease) {
    this.store = store;
    this.id = id;
    this.name = name;
    this.lease = lease;
  }

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    Turn turn = new Turn(run);
    store.poller.attemptBegan();
    turn.ask(1);
    return turn.answer;
  }

  @Override
  public boolean isQueue() {
    return true;
  }

  @Override
  public String toString() {
    String ticket = lastHolder;
    List<String> parts = ticket == null ? List.of() : List.of(ticket.split(" ", 3));
    return "its turn among the nodes in the exclusive group "
        + name
        + (parts.size() < 3
            ? ""
            : ", behind job " + parts.get(2) + " on node " + store.members.nameOf(parts.get(0)));
  }

  private final class Turn implements Pass {
    final CompletableFuture<Verdict> answer = new CompletableFuture<>();
    private final Applicant run;

    /** Tells this run from a later one of the same node, whose turn a late call must not end. */
    private final String ticket;

    private volatile boolean over;

    Turn(Applicant run) {
      this.run = run;
      this.ticket =
          store.members.self().id()
              + " "
              + TICKETS.incrementAndGet()
              + " "
              + JobNames.quote(run.run().job());
    }

    void ask(int tries) {
      if (run.unwanted().isDone()) {
        Futures.logFailure(giveBack().thenRun(() -> answer.complete(new Withdrawal())));
        return;
      }
      Futures.whenDone(
          store.calls.call(store.members.timeout(), this::take),
          (taken, failure) -> {
            warnOf(failure);
            if (Boolean.TRUE.equals(taken)) {
              answer.complete(this);
            } else {
              store.calls.after(PAUSES.after(tries), () -> ask(tries + 1));
            }
          });
    }

    private boolean take() {
      store.members.renewIfDue();
      Tables.Group group = store.tables.group(id);
      lastHolder = group.holder();
      if (over || ticket.equals(group.holder())) {
        return !over;
      }
      if (!isFree(group.next())) {
        return false;
      }
      if (isFree(group.holder())) {
        return store.tables.replace(new Tables.Group(id, group.revision() + 1, ticket, null));
      }
      if (!ticket.equals(group.next())) {
        store.tables.replace(new Tables.Group(id, group.revision() + 1, group.holder(), ticket));
      }
      return false;
    }

    /** Any ticket of this node's is free, since it sends only this run. */
    private boolean isFree(@Nullable String other) {
      String node = other == null ? null : other.substring(0, other.indexOf(' '));
      return node == null
          || node.equals(store.members.self().id())
          || store.members.isGone(node, lease);
    }

    @Override
    public boolean isValid() {
      return store.members.holdsLease(lease);
    }

    @Override
    public CompletableFuture<?> giveBack() {
      over = true;
      return leave(1).whenComplete((done, failure) -> store.poller.attemptEnded());
    }

    /** The run waits for one try. Further ones follow until the store has answered. */
    private CompletableFuture<?> leave(int tries) {
      return store
          .calls
          .callWithPriority(
              store.members.timeout(),
              () -> {
                Tables.Group group = store.tables.group(id);
                String holder = ticket.equals(group.holder()) ? null : group.holder();
                String next = ticket.equals(group.next()) ? null : group.next();
                return store.tables.replace(
                    new Tables.Group(id, group.revision() + 1, holder, next));
              })
          .handle(
              (left, failure) -> {
                warnOf(failure);
                return Boolean.TRUE.equals(left)
                    ? null
                    : store.calls.after(
                        PAUSES.after(tries), () -> Futures.logFailure(leave(tries + 1)));
              });
    }

    /** An outage of the whole database has been reported by the poll. */
    private void warnOf(@Nullable Throwable failure) {
      if (failure != null && store.members.error() == null) {
        store.log.warn(
            run.job(),
            "The row of the exclusive group "
                + name
                + " could not be reached; trying again: "
                + StoreFailures.describe(failure),
            store.calls.nowNanos());
      }
    }
  }
}
