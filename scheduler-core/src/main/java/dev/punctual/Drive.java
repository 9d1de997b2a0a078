package dev.punctual;

import static java.util.concurrent.TimeUnit.DAYS;

/** What runs an engine's tasks: threads of its own, or whoever advances a {@link VirtualTime}. */
sealed interface Drive {
  static Drive of(TimeSource time) {
    return time instanceof VirtualTime virtual ? new ByHand(virtual) : new ByThreads();
  }

  /** Tells whether the pool starts threads, and tasks are handed off to an executor. */
  boolean hasThreads();

  int defaultShards();

  /** Takes charge of an engine that has just been built. */
  void attach(Engine engine);

  boolean isOnOwnThread(Engine engine);

  /** Does what {@link Scheduler#close} promises. */
  void close(Scheduler scheduler);

  record ByThreads() implements Drive {
    @Override
    public boolean hasThreads() {
      return true;
    }

    @Override
    public int defaultShards() {
      return Shards.defaultCount();
    }

    @Override
    public void attach(Engine engine) {}

    @Override
    public boolean isOnOwnThread(Engine engine) {
      return engine.pool.owns(Thread.currentThread());
    }

    @Override
    public void close(Scheduler scheduler) {
      scheduler.shutdown();
      scheduler.resume();
      boolean interrupted = false;
      boolean done = scheduler.engine.dependsOnCurrentThread();
      while (!done) {
        try {
          done = scheduler.awaitTermination(1, DAYS);
        } catch (InterruptedException impatient) {
          interrupted = true;
          scheduler.shutdownNow();
        }
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  record ByHand(VirtualTime time) implements Drive {
    @Override
    public boolean hasThreads() {
      return false;
    }

    /** One shard makes the order of equal deadlines the same in every run of a test. */
    @Override
    public int defaultShards() {
      return 1;
    }

    @Override
    public void attach(Engine engine) {
      time.register(engine);
    }

    @Override
    public boolean isOnOwnThread(Engine engine) {
      return time.isRunningTaskOf(engine);
    }

    /** Time stands still, so a wait for the pending tasks would never end. */
    @Override
    public void close(Scheduler scheduler) {
      scheduler.shutdownNow();
    }
  }
}
