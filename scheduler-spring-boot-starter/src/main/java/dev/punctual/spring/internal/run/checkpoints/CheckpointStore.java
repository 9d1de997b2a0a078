package dev.punctual.spring.internal.run.checkpoints;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the checkpoint of the slot that one attempt is for. Each method may wait for a database.
 */
public interface CheckpointStore {
  /** Stores a checkpoint, unless the run has been taken over. */
  interface Sink {
    /**
     * Stores it.
     *
     * @param hasMoved whether it differs from the one that the attempt began with
     */
    void write(String position, boolean hasMoved);
  }

  @Nullable String read();

  /** Returns what stores a checkpoint by itself. */
  Sink alone();

  /**
   * Runs a step just before the calling thread's transaction commits, and gives it what stores a
   * checkpoint there. It does nothing if that transaction cannot reach this store.
   */
  default void joinTransaction(Consumer<Sink> beforeCommit) {}
}
