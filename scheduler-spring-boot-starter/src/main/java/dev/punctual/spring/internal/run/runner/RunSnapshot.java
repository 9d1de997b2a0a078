package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobRun;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An open run, as it was seen at one moment.
 *
 * @param run its slot and attempt
 * @param elapsed how long its work has gone on or, before that starts, it has waited
 * @param waitingFor what keeps it from starting, or null once it has
 * @param stack where its work is; empty if that was not asked for, or it has no thread
 */
public record RunSnapshot(
    JobRun run, Duration elapsed, @Nullable String waitingFor, List<StackTraceElement> stack) {}
