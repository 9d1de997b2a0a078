package dev.punctual;

/**
 * The counters of a {@link Scheduler}. Each shard is read at one instant, so {@code accepted =
 * succeeded + failed + cancelled + pending + running} holds even under load, except that a task
 * that was cancelled during a run counts as both cancelled and running until the run ends.
 *
 * @param threads worker threads, busy or idle
 * @param pending tasks that wait in the queue, due or not; never cancelled ones
 * @param running runs in progress
 * @param overdueNanos how long the oldest due task has waited for a thread, or 0 if none does
 * @param accepted tasks accepted so far; a repeating task counts once
 * @param rejected tasks refused
 * @param succeeded tasks that ended normally
 * @param failed tasks that ended by throwing
 * @param cancelled tasks cancelled, by their owner or by shutdown
 * @param runs runs started, every run of a repeating task included
 * @param missed runs dropped under a {@link MissedRuns} policy
 */
public record SchedulerStats(
    int threads,
    long pending,
    long running,
    long overdueNanos,
    long accepted,
    long rejected,
    long succeeded,
    long failed,
    long cancelled,
    long runs,
    long missed) {}
