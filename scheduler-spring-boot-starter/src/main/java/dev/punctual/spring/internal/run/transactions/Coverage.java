package dev.punctual.spring.internal.run.transactions;

import static java.util.Objects.requireNonNullElseGet;

import dev.punctual.spring.internal.run.runner.JobTransactions;
import dev.punctual.spring.internal.run.runner.MethodCall;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.interceptor.NoRollbackRuleAttribute;
import org.springframework.transaction.interceptor.RuleBasedTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttribute;

/**
 * Says whether a transaction covers the work of one durable job, and begins it if that is asked
 * for.
 */
final class Coverage implements JobTransactions {
  static final String OR_DURABLE = "; or make the job durable in place of exactly-once";

  private static final Log LOG = LogFactory.getLog("dev.punctual.spring.Jobs");

  /**
   * What the job's code and the application's managers have shown.
   *
   * @param attribute that of the method's {@code Transactional}, if its proxy applies one
   * @param transaction what Punctual puts around the method, if the job is to be exactly once
   * @param whyNot why the job is not exactly once, or null if it may be
   * @param doubt what only a run can show, or null if all is known
   */
  record Findings(
      @Nullable TransactionAttribute attribute,
      @Nullable MethodTransaction transaction,
      @Nullable String whyNot,
      @Nullable String doubt) {
    static Findings without(String whyNot) {
      return new Findings(null, null, whyNot, null);
    }
  }

  private final String job;
  private final boolean demanded;
  private final Supplier<Findings> inspection;
  private final AtomicBoolean warned = new AtomicBoolean();

  /** Null until the managers may be asked for. Two threads that find it find the same. */
  private volatile @Nullable Findings findings;

  /**
   * Creates it, and looks at nothing yet.
   *
   * @param demanded whether the job has asked for exactly once
   */
  Coverage(String job, boolean demanded, Supplier<Findings> inspection) {
    this.job = job;
    this.demanded = demanded;
    this.inspection = inspection;
  }

  /** Looks at the code and the managers, unless that has been done. */
  Findings inspect() {
    Findings known = requireNonNullElseGet(findings, inspection);
    findings = known;
    return known;
  }

  boolean isDemanded() {
    return demanded;
  }

  @Override
  public @Nullable String whyNotExactlyOnce() {
    Findings known = findings;
    return known == null
        ? "Its transactions cannot be looked at until the application has started"
        : known.whyNot();
  }

  @Override
  public @Nullable String doubt() {
    Findings known = findings;
    return known == null ? null : known.doubt();
  }

  @Override
  public <E extends Throwable> @Nullable Object around(MethodCall<E> method) throws E {
    MethodTransaction transaction = inspect().transaction();
    Run run = transaction == null ? null : Run.current();
    RunFence fence = run == null ? null : run.fence();
    if (transaction == null || run == null || fence == null) {
      return method.call();
    }
    // From here on the method is watched, even if the manager joins a transaction of somebody
    // else's.
    boolean isFirstCall = !CommitFence.of(run).hasSpannedMethod();
    GuaranteeLapse earlier = fence.earlierLapse();
    if (isFirstCall
        && earlier != null
        && earlier.cause() == GuaranteeLapse.Cause.CALLED_AGAIN
        && !fence.isFromBeforeStart(earlier)) {
      throw refusal(earlier.cause());
    }
    return transaction.around(method);
  }

  /**
   * Tells whether the method's own rules name an exception as one that is no reason to roll back.
   */
  boolean commitsDespite(Throwable failure) {
    return inspect().attribute() instanceof RuleBasedTransactionAttribute rules
        && !rules.rollbackOn(failure)
        && rules.getRollbackRules().stream()
            .anyMatch(
                rule -> rule instanceof NoRollbackRuleAttribute && rule.getDepth(failure) >= 0);
  }

  @Override
  public void succeededWithoutTransaction(RunFence fence) {
    if (whyNotExactlyOnce() == null) {
      note(GuaranteeLapse.Cause.NO_TRANSACTION, fence);
    }
  }

  /** Deals with a lapse that is seen before anything has been committed. */
  void refuseOrNote(GuaranteeLapse.Cause cause, RunFence fence) {
    if (demanded) {
      throw refusal(cause);
    }
    note(cause, fence);
  }

  void note(GuaranteeLapse.Cause cause, RunFence fence) {
    if (demanded) {
      LOG.error(
          "Job "
              + job
              + " is to be exactly once, but this run is only at least once. "
              + cause.reason
              + ". "
              + remedyFor(cause));
    } else if (whyNotExactlyOnce() == null) {
      warn(cause.reason);
    }
    fence.noteLapse(cause);
  }

  /** Says once that a job with a transaction is not what its owner may take it for. */
  void warn(String cause) {
    if (!warned.getAndSet(true)) {
      LOG.warn("Job " + job + " is durable and transactional, but only at least once. " + cause);
    }
  }

  private IllegalStateException refusal(GuaranteeLapse.Cause cause) {
    return new IllegalStateException(
        "Job "
            + job
            + " commits nothing, because it could not be exactly once. "
            + cause.reason
            + ". "
            + remedyFor(cause));
  }

  private String remedyFor(GuaranteeLapse.Cause cause) {
    String remedy =
        switch (cause) {
          case CALLED_AGAIN -> "Use a family with one member for each tenant";
          case OTHER_DATABASE ->
              "Keep the job's work on the database of the durable jobs, as a user that may use Punctual's tables";
          case OTHER_MANAGER ->
              "Use one manager for all of the job's work, and name it in the job's transaction-manager. If that manager has another database, mark its DataSource with @PunctualDataSource";
          case UNFINISHED -> "Wait for that work in the method";
          case LONE_CHECKPOINT -> "Set each checkpoint in the transaction that does its work";
          case NO_TRANSACTION ->
              "Begin no read-only transaction around the method, and none in a task decorator";
        };
    return remedy + OR_DURABLE;
  }
}
