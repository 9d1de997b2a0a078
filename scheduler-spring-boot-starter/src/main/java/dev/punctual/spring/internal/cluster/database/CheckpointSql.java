package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.durable.CheckpointTables;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.transactions.OpenTransaction;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The SQL for checkpoints. Whoever writes one holds the row of its run first, so a node that has
 * been taken over writes none, and one that falls silent keeps the row for a lease at most.
 */
final class CheckpointSql implements CheckpointTables {
  static final String TABLE = "punctual_checkpoint";
  static final String OF_SLOT = " where job_id = ? and slot = ?";

  private static final String CONTENT = "select content from " + TABLE + OF_SLOT;
  private static final List<String> COLUMNS = List.of("job_id", "slot", "run_number", "content");

  private final Sql sql;
  private final FenceSql fence;
  private final StoreLocator locator;
  private final DataSource ownSource;

  CheckpointSql(Sql sql, FenceSql fence, StoreLocator locator) {
    this.sql = sql;
    this.fence = fence;
    this.locator = locator;
    this.ownSource = requireNonNull(sql.jdbc.getDataSource());
  }

  @Override
  public @Nullable String peek(String job, long key) {
    return DataAccessUtils.singleResult(
        sql.query(CONTENT, (row, number) -> row.getString(1), job, key));
  }

  @Override
  public @Nullable String read(Keeper keeper) {
    return sql.inTransaction(
            () -> {
              hold(ownSource, keeper);
              return Optional.ofNullable(
                  DataAccessUtils.singleResult(
                      sql.jdbc.queryForList(
                          CONTENT, String.class, keeper.run().job(), keeper.key())));
            })
        .orElse(null);
  }

  @Override
  public boolean write(Keeper keeper, String position, boolean hasMoved) {
    return sql.inTransaction(() -> write(ownSource, keeper, position, hasMoved));
  }

  @Override
  public void joinTransaction(Keeper keeper, Consumer<Transaction> beforeCommit) {
    OpenTransaction open = OpenTransaction.current();
    if (open == null) {
      locator.warnIfUntracked();
    } else if (locator.isOnStore(open, keeper.node())) {
      DataSource source = (DataSource) open.dataSource();
      open.lastBeforeCommit(
          () ->
              beforeCommit.accept(
                  (position, hasMoved) -> write(source, keeper, position, hasMoved)));
    }
  }

  private boolean hold(DataSource source, Keeper keeper) {
    return fence.hold(source, keeper.run(), keeper.node(), keeper.lease(), null)
        == RunFence.Hold.HELD;
  }

  /** None of these statements reads a row, which would make SERIALIZABLE jobs fail each other. */
  private boolean write(DataSource source, Keeper keeper, String position, boolean hasMoved) {
    if (!hold(source, keeper)) {
      return false;
    }
    String insert = Sql.insertInto(fence.table(TABLE), COLUMNS);
    String upsert =
        switch (sql.dialect) {
          case POSTGRESQL ->
              insert
                  + " on conflict (job_id, slot) do update set run_number = excluded.run_number, content = excluded.content";
          case MYSQL ->
              insert
                  + " on duplicate key update run_number = values(run_number), content = values(content)";
          case H2 -> insert.replaceFirst("insert", "merge");
        };
    new JdbcTemplate(source)
        .update(
            upsert,
            keeper.run().job(),
            keeper.key(),
            hasMoved ? keeper.run().number() : 0,
            position);
    return true;
  }
}
