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
  private final CheckpointTables.User user;

  StoredCheckpoints(RowCopy job, CheckpointTables.User user) {
    this.job = job;
    this.tables = job.store.tables.checkpoints();
    this.user = user;
  }

  @Override
  public @Nullable String read() {
    return new Commands(job)
        .query("its checkpoint cannot be read", () -> Optional.ofNullable(tables.read(user)))
        .orElse(null);
  }

  @Override
  public Sink alone() {
    return (position, hasMoved) ->
        requireStored(
            new Commands(job)
                .query(
                    "its checkpoint may not have been stored",
                    () -> tables.write(user, position, hasMoved)));
  }

  @Override
  public void joinTransaction(Consumer<Sink> beforeCommit) {
    tables.joinTransaction(
        user,
        open ->
            beforeCommit.accept(
                (position, hasMoved) -> requireStored(open.write(position, hasMoved))));
  }

  private static void requireStored(boolean wasStored) {
    Assert.state(
        wasStored, "The checkpoint is not stored, because another node has taken its run over");
  }
}
