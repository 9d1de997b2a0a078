package dev.punctual;

/** The sum of the shards' counters, as {@link SchedulerStats} describes them. */
final class Tally {
  long accepted;
  long pending;
  long running;
  long runs;
  long succeeded;
  long failed;
  long cancelled;
}
