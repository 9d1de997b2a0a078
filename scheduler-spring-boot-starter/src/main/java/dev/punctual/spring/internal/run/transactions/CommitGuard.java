package dev.punctual.spring.internal.run.transactions;

import dev.punctual.spring.internal.support.Failures;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.springframework.transaction.TransactionExecution;

/**
 * Rolls back a transaction that was open when its run was stopped. An interrupt alone does not: an
 * {@link InterruptedException} is checked, and Spring commits after those.
 *
 * <p>A transaction that the run begins afterwards, to record what happened, commits as usual. But a
 * retry of the one that was rolled back is refused. A retry is known by where it comes from: the
 * same line of the application, with the same callers.
 */
final class CommitGuard {
  static final CommitGuard INSTANCE = new CommitGuard();

  /** The classes through which an application's call begins a transaction. */
  private static final Pattern ENTRANCE =
      Pattern.compile("org\\.springframework\\..*(AopProxy|\\.TransactionTemplate)(\\$.*)?");

  /** Spring's retry templates make a first try and a further one from different lines. */
  private static final Pattern RETRY_TEMPLATE =
      Pattern.compile("org\\.springframework\\.(core\\.)?retry\\..*");

  /**
   * Spring Batch counts its own records' versions in memory. If a write of them were rolled back,
   * it could not record the stop, and its job would stay started for good.
   */
  private static final String BATCH_REPOSITORY = "org.springframework.batch.core.repository.";

  // Only a stopped run ever touches these.
  private final Set<TransactionExecution> begunAfterStop =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /** Where the transactions that a stop has undone came from, by the cause of that stop. */
  private final Map<Exception, Set<List<String>>> undone =
      Collections.synchronizedMap(new WeakHashMap<>());

  private CommitGuard() {}

  void beforeBegin(TransactionExecution transaction, Exception stopCause) {
    if (undone.getOrDefault(stopCause, Set.of()).contains(callers())) {
      throw Failures.refuseAfterStop(
          "The transaction is not tried again, because its run was stopped");
    }
    begunAfterStop.add(transaction);
  }

  /** With a {@code TransactionException}, Spring would not roll back. */
  void beforeCommit(TransactionExecution transaction, Exception stopCause) {
    if (!begunAfterStop.contains(transaction)
        && !transaction.getTransactionName().startsWith(BATCH_REPOSITORY)) {
      throw new IllegalStateException(
          "The transaction is rolled back, because it was open when its run was stopped",
          stopCause);
    }
  }

  void afterRollback(TransactionExecution transaction, Exception stopCause) {
    List<String> callers = callers();
    if (!begunAfterStop.contains(transaction) && !callers.isEmpty()) {
      undone.computeIfAbsent(stopCause, any -> ConcurrentHashMap.newKeySet()).add(callers);
    }
  }

  /** Returns the frames that have led to the calling thread's innermost proxy or template. */
  private static List<String> callers() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .dropWhile(frame -> !ENTRANCE.matcher(frame.getClassName()).matches())
                    .dropWhile(frame -> ENTRANCE.matcher(frame.getClassName()).matches())
                    .filter(frame -> !RETRY_TEMPLATE.matcher(frame.getClassName()).matches())
                    .map(
                        frame ->
                            frame.getClassName()
                                + "."
                                + frame.getMethodName()
                                + ":"
                                + frame.getLineNumber())
                    .toList());
  }
}
