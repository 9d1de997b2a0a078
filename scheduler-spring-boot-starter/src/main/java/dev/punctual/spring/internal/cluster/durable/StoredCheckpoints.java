package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The checkpoint of a durable attempt. No write takes effect once its run has been taken over. */
final class StoredCheckpoints implements CheckpointStore {
  private final RowCopy job;
  private final CheckpointTables tables;
  private final CheckpointTables.Keeper keeper;

  StoredCheckpoints(RowCopy job, CheckpointTables.Keeper keeper) {
    this.job = job;
    this.tables = job.store.tables.checkpoints();
    this.keeper = keeper;
  }

  @Override
  public @Nullable String read() {
    return new Commands(job)
        .query("its checkpoint cannot be read", () -> Optional.ofNullable(tables.read(keeper)))
        .orElse(null);
  }

  @Override
  public Sink alone() {
    return (position, hasMoved) ->
        requireStored(
            new Commands(job)
                .query(
                    "its checkpoint may not have been stored",
                    () -> tables.write(keeper, position, hasMoved)));
  }

  @Override
  public void joinTransaction(Consumer<Sink> beforeCommit) {
    tables.joinTransaction(
        keeper,
        open ->
            beforeCommit.accept(
                (position, hasMoved) -> requireStored(open.write(position, hasMoved))));
  }

  private static void requireStored(boolean wasStored) {
    Assert.state(
        wasStored, "The checkpoint is not stored, because another node has taken its run over");
  }
}
