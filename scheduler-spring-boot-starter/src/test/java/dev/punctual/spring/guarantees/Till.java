package dev.punctual.spring.guarantees;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The work of a job under test: it charges the current tenant, and fails as the test says. */
public class Till {
  /** What goes wrong in the first attempt, after the work. */
  public enum Fault {
    NONE,
    BEFORE_THE_COMMIT,
    THE_COMMIT_FAILS,
    THE_ANSWER_TO_THE_COMMIT_IS_LOST,
    AFTER_THE_COMMIT,
    THE_NODE_DIES_AFTER_THE_COMMIT
  }

  public static final ThreadLocal<String> TENANT = ThreadLocal.withInitial(() -> "one");

  /** The node of this till, which is shared by its connections. */
  public final Wire wire;

  private final Fault fault;
  private final Consumer<String> insert;
  private final AtomicBoolean struck = new AtomicBoolean();

  public Till(Wire wire, Fault fault, Consumer<String> insert) {
    this.wire = wire;
    this.fault = fault;
    this.insert = insert;
  }

  public void charge() {
    insert.accept(TENANT.get());
    if (struck.getAndSet(true)) {
      return;
    }
    switch (fault) {
      case NONE -> {}
      case BEFORE_THE_COMMIT -> fail();
      case THE_COMMIT_FAILS -> wire.failNextCommit();
      case THE_ANSWER_TO_THE_COMMIT_IS_LOST -> wire.loseAnswerToNextCommit();
      case AFTER_THE_COMMIT -> afterCommit(Till::fail);
      case THE_NODE_DIES_AFTER_THE_COMMIT -> afterCommit(wire::cut);
    }
  }

  private static void fail() {
    throw new IllegalStateException("The till fails");
  }

  /** Work outside any transaction has been committed already. */
  private static void afterCommit(Runnable action) {
    if (!TransactionSynchronizationManager.isSynchronizationActive()) {
      action.run();
      return;
    }
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            action.run();
          }
        });
  }
}
