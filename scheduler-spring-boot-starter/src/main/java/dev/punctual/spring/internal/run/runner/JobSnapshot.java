package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A job's status. {@link JobStatus} describes the components. */
public record JobSnapshot(
    String name,
    String scheduler,
    String schedule,
    Guarantee guarantee,
    String guaranteeReason,
    JobStatus.State state,
    boolean paused,
    @Nullable Instant currentRunDue,
    @Nullable Instant nextRun,
    Duration overdue,
    @Nullable String waitingFor,
    JobStatus.@Nullable Progress progress,
    JobStatus.@Nullable LastRun lastRun,
    @Nullable Instant lastSuccess,
    JobStatus.Counts counts,
    Map<SkipReason, Long> skippedByReason,
    long failuresInARow,
    @Nullable PastRun lastFailure,
    List<Gap> gaps,
    long slotsToRepair,
    boolean failing,
    boolean failedForGood,
    @Nullable Instant requestedAt,
    JobStatus.@Nullable Backfill backfill,
    boolean stopping,
    boolean pausedItself,
    boolean pausedWithFamily,
    boolean oncePerCluster,
    boolean runsHere,
    @Nullable String family,
    @Nullable Instant retryAt,
    boolean rescheduled,
    @Nullable String storeError,
    JobStatus.@Nullable Durable durable)
    implements JobStatus {}
