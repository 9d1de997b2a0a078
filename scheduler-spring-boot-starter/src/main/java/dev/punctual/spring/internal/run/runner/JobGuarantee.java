package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.jobs.Guarantee;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A job's guarantee, with one sentence on why it is not more. */
public record JobGuarantee(Guarantee guarantee, String reason) {
  private static final JobGuarantee LOCAL =
      new JobGuarantee(
          Guarantee.EVERY_NODE, "It is not durable, exactly-once or once-per-cluster.");
  private static final JobGuarantee LOCKED =
      new JobGuarantee(
          Guarantee.AT_MOST_ONCE,
          "It is not durable, so a slot is lost if no node is up or its node dies.");
  private static final JobGuarantee LOCKED_WITH_RETRIES =
      new JobGuarantee(
          Guarantee.AT_MOST_ONCE,
          "It is not durable, so a slot is lost if no node is up or its node dies, and that one node's retries may repeat a failed attempt's work.");
  private static final JobGuarantee TRANSACTIONAL =
      new JobGuarantee(
          Guarantee.EXACTLY_ONCE,
          "Its transaction commits together with its success; only work outside that transaction, as in a mail or under REQUIRES_NEW, can be repeated.");

  /**
   * Works out a job's guarantee.
   *
   * @param lapse what its runs have shown, if anything
   * @param lastSuccess null if it has had none, and so its runs have shown nothing
   */
  public static JobGuarantee of(
      JobSettings settings,
      JobTransactions transactions,
      @Nullable GuaranteeLapse lapse,
      @Nullable Instant lastSuccess) {
    if (!settings.isDurable()) {
      return !settings.clustered()
          ? LOCAL
          : settings.retryCount() == 0 ? LOCKED : LOCKED_WITH_RETRIES;
    }
    String cause = transactions.whyNotExactlyOnce();
    if (cause == null) {
      cause =
          lapse != null ? lapse.cause().reason : lastSuccess == null ? transactions.doubt() : null;
    }
    return cause == null ? TRANSACTIONAL : new JobGuarantee(Guarantee.AT_LEAST_ONCE, cause + ".");
  }
}
