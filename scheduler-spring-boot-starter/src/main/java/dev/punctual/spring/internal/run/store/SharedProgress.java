package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.jobs.JobStatus;
import java.time.Instant;

/**
 * How far a run is, as other nodes see it.
 *
 * @param movedAt when the number of items that are done last changed
 */
public record SharedProgress(JobStatus.Progress progress, Instant movedAt) {}
