package dev.punctual.spring.internal.cluster.durable;

import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The checkpoints of one application's jobs. Each method but the last waits for the database. */
public interface CheckpointTables {
  /**
   * A run that uses the checkpoint of its slot.
   *
   * @param key see {@code Attempt.checkpointKey}
   * @param node the one that has the run
   */
  record Keeper(Tables.RunKey run, long key, Tables.Node node, Duration lease) {}

  /** Stores a checkpoint in one transaction. */
  interface Transaction {
    /**
     * Returns false, having stored nothing, if the run has been taken over.
     *
     * @param hasMoved whether the run has got further than it began
     */
    boolean write(String position, boolean hasMoved);
  }

  /** Returns a checkpoint as it was last committed. */
  @Nullable String peek(String job, long key);

  /** Returns a run's checkpoint, once no transaction of that run is about to commit. */
  @Nullable String read(Keeper keeper);

  /** Stores a checkpoint by itself, as {@link Transaction#write} does. */
  boolean write(Keeper keeper, String position, boolean hasMoved);

  /**
   * Runs a step just before the calling thread's transaction commits, if that is on this database.
   */
  void joinTransaction(Keeper keeper, Consumer<Transaction> beforeCommit);
}
