package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.durable.CheckpointTables;
import dev.punctual.spring.internal.cluster.durable.Edit;
import dev.punctual.spring.internal.cluster.durable.HistoryTables;
import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.MemberTables;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.Batches;
import dev.punctual.spring.internal.support.ThisNode;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.Outcome;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntFunction;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.SqlParameterValue;

/** The SQL for the rows of one application's nodes, jobs and runs. */
final class SqlTables implements Tables, Tables.Transaction {
  /** A member of a family that no node has had for so long is deleted, with its history. */
  private static final Duration MEMORY_OF_MEMBERS = Duration.ofDays(30);

  private static final Duration MEMORY_OF_NODES = Duration.ofDays(2);

  private static final String JOBS = JobColumns.SELECT + " from punctual_job_state where ";

  private static final List<String> OF_TAKEN_RUN =
      List.of(
          "job_id",
          "run_number",
          "slot",
          "attempt",
          "on_request",
          "requested_by",
          "node",
          "started_at");
  private static final String UNLESS_STORED = " and kind in ('job', 'removed') and due_at is null";
  private static final String OF_RUN = " where job_id = ? and run_number = ?";

  private final Sql sql;
  private final JdbcTemplate jdbc;
  private final FenceSql fence;
  private final MemberSql members;
  private final HistorySql history;
  private final CheckpointSql checkpoints;
  private final String application;

  /**
   * Whether the database has refused a letter that its encoding lacks, which must not hold up a
   * job.
   */
  private volatile boolean onlyAscii;

  /** Whether a run's number was taken. Until then, a million new members are not each checked. */
  private volatile boolean hasMetOldRun;

  SqlTables(Connections connections, Dialect dialect, String application) {
    this.sql = new Sql(connections, dialect);
    this.jdbc = sql.jdbc;
    this.fence = new FenceSql(connections, sql);
    this.application = Columns.text(application.isEmpty() ? "application" : application, 255);
    // What no run waits for has connections of its own, since it may take long or wait for a row.
    Sql aside = new Sql(connections.withOwnLimit(), dialect);
    StoreLocator locator = new StoreLocator(fence);
    this.members = new MemberSql(sql, aside, fence, locator, this.application);
    this.history = new HistorySql(aside);
    this.checkpoints = new CheckpointSql(aside, fence, locator);
  }

  /** Takes over what release 0.2.0 has stored for an application, if anything. */
  void migrateVersionOne(String name) {
    new VersionOne(sql, this::insertJobs).migrate(name);
  }

  // Nodes.

  @Override
  public boolean renew(Node node, long storedBeat) {
    if (renewFrom(storedBeat, node)) {
      return true;
    }
    List<Long> found =
        jdbc.queryForList("select beat from punctual_node where id = ?", Long.class, node.id());
    if (found.isEmpty()) {
      insert(node);
    } else {
      renewFrom(0, node);
    }
    return (found.isEmpty() ? 0 : found.get(0)) >= storedBeat;
  }

  /** Changes a node's row if its beat is at least a number, and is not already a later one. */
  private boolean renewFrom(long leastBeat, Node node) {
    return jdbc.update(
            "update punctual_node set beat = ?, clock_error_millis = ?, closed = ?, progress = ?, renewed_at = "
                + sql.dialect.now
                + " where id = ? and beat < ? and beat >= ?",
            node.beat(),
            node.clockErrorMillis(),
            node.closed(),
            new SqlParameterValue(Types.VARCHAR, Columns.write(node.progress())),
            node.id(),
            node.beat(),
            leastBeat)
        > 0;
  }

  private void insert(Node node) {
    unlessThere(
        "insert into punctual_node (id, application, name, version, worker, beat, clock_error_millis, closed, address, store_version, renewed_at) values (?, ?, ?, ?, ?, ?, ?, ?, ?, 3, "
            + sql.dialect.now
            + ")",
        node.id(),
        application,
        Columns.text(node.name(), 255),
        Columns.text(node.version(), 64),
        node.worker(),
        node.beat(),
        node.clockErrorMillis(),
        node.closed(),
        new SqlParameterValue(
            Types.VARCHAR, Columns.fit(ThisNode.address(), 64, /* ascii= */ true)));
  }

  private void unlessThere(String insert, Object... values) {
    try {
      jdbc.update(insert, values);
    } catch (DuplicateKeyException raced) {
      // Another call has just made the row, which is all that was wanted.
    }
  }

  @Override
  public NodeList listNodes(List<String> families) {
    Map<String, Long> firstDue = new HashMap<>();
    List<SeenNode> nodes = new ArrayList<>();
    AtomicLong nowMillis = new AtomicLong();
    RowMapper<Boolean> collect =
        (row, number) -> {
          nowMillis.set(row.getLong("now_millis"));
          for (int i = 0; i < families.size(); i++) {
            long dueAt = row.getLong("due_" + i);
            if (!row.wasNull()) {
              firstDue.put(families.get(i), dueAt);
            }
          }
          if (row.getString("id") != null) {
            Node node =
                new Node(
                    row.getString("id"),
                    row.getString("name"),
                    row.getString("version"),
                    row.getBoolean("worker"),
                    row.getLong("beat"),
                    row.getLong("clock_error_millis"),
                    row.getBoolean("closed"),
                    Columns.progressOf(row.getString("progress")));
            nodes.add(
                new SeenNode(
                    node,
                    Instant.ofEpochMilli(row.getLong("renewed_at")),
                    row.getLong("last_change"),
                    row.getObject("store_version") == null,
                    row.getString("address")));
          }
          return true;
        };
    StringBuilder anchor = new StringBuilder("select 1 as one");
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < families.size(); i++) {
      anchor.append(", (").append(members.queryOfFirstDue()).append(") as due_").append(i);
      values.addAll(List.of(application, families.get(i)));
    }
    values.add(application);
    sql.query(
        "select n.*, anchor.*, "
            + sql.dialect.now
            + " as now_millis, (select max(j.change_number) from punctual_job_state j where j.changed_by = n.id) as last_change"
            + " from ("
            + anchor
            + ") anchor left join punctual_node n on n.application = ?",
        collect,
        values.toArray());
    return new NodeList(Instant.ofEpochMilli(nowMillis.get()), nodes, firstDue);
  }

  // Jobs.

  @Override
  public List<JobRow> changedBy(String node, long after) {
    return sql.query(
        JOBS + "changed_by = ? and change_number > ?",
        (row, number) -> Columns.jobOf(row),
        node,
        after);
  }

  /**
   * Outside a transaction of Punctual's, PostgreSQL would go on scanning a table that was small
   * when it was first asked.
   */
  @Override
  public List<JobRow> read(Collection<String> ids) {
    return sql.inTransaction(() -> jobs(ids, ""));
  }

  @Override
  public Map<String, Long> revisionsOf(Collection<String> ids) {
    return sql.inTransaction(() -> revisions(ids, ""));
  }

  private Map<String, Long> revisions(Collection<String> ids, String locking) {
    Map<String, Long> found = new HashMap<>();
    sql.forIds(
        ids,
        "select id, revision from punctual_job_state where id %s" + locking,
        row -> found.put(row.getString(1), row.getLong(2)));
    return found;
  }

  private List<JobRow> jobs(Collection<String> ids, String locking) {
    List<JobRow> rows = new ArrayList<>();
    sql.forIds(ids, JOBS + "id %s" + locking, row -> rows.add(Columns.jobOf(row)));
    return rows;
  }

  @Override
  public void create(List<NewJob> jobs) {
    // Nodes that make the same rows do so in the same order, so neither waits for ever.
    List<NewJob> sorted =
        jobs.stream().sorted(Comparator.comparing(job -> job.row().id())).toList();
    try {
      sql.inTransaction(() -> insertJobs(sorted));
    } catch (DuplicateKeyException | ConcurrencyFailureException raced) {
      // Another node has made some of them. The caller reads those, and asks again for the rest.
    }
  }

  private boolean insertJobs(List<NewJob> jobs) {
    sql.batch(
        Sql.insertInto("punctual_job_state", JobColumns.OF_NEW),
        jobs.stream().map(job -> JobColumns.ofNew(job, application)).toList());
    return true;
  }

  /**
   * A job's row may have been deleted without its runs, whose numbers are about to be used again.
   */
  private void deleteRunsBeforeFirst(List<Edit> edits) {
    Set<String> withRuns = new HashSet<>();
    sql.forIds(
        edits.stream()
            .filter(edit -> edit.takenBy != null && edit.before.runs() == 0)
            .filter(edit -> hasMetOldRun || !edit.before.isMember())
            .map(edit -> edit.before.id())
            .toList(),
        "select distinct job_id from punctual_job_run where job_id %s",
        row -> withRuns.add(row.getString(1)));
    sql.deleteAll("punctual_job_run", "job_id", withRuns);
  }

  @Override
  public <T> T inTransaction(Function<Transaction, T> work) {
    try {
      return sql.inTransaction(() -> work.apply(this));
    } catch (DataIntegrityViolationException refused) {
      onlyAscii |= !(refused instanceof DuplicateKeyException);
      hasMetOldRun |= refused instanceof DuplicateKeyException;
      throw refused;
    }
  }

  @Override
  public List<JobRow> lockJobs(Collection<String> ids) {
    return jobs(ids, " for update skip locked");
  }

  @Override
  public Map<String, Long> lockRevisions(Collection<String> ids) {
    return revisions(ids, " for update skip locked");
  }

  @Override
  public Set<String> existingJobs(Collection<String> ids) {
    return revisions(ids, "").keySet();
  }

  @Override
  public Map<RunKey, Optional<Outcome>> lockRuns(Collection<RunKey> keys) {
    Map<RunKey, Optional<Outcome>> outcomes = new HashMap<>();
    forRuns(
        keys,
        "job_id, run_number, outcome",
        " for update skip locked",
        row ->
            outcomes.put(
                keyOf(row),
                Optional.ofNullable(row.getString("outcome"))
                    .map(word -> Words.parse(Outcome.class, word))));
    return outcomes;
  }

  @Override
  public Set<RunKey> existingRuns(Collection<RunKey> keys) {
    Set<RunKey> found = new HashSet<>();
    forRuns(keys, "job_id, run_number", "", row -> found.add(keyOf(row)));
    return found;
  }

  /**
   * MariaDB finds pairs by their index only if each is written out, and the others only if they are
   * a list.
   */
  private void forRuns(
      Collection<RunKey> keys, String columns, String locking, RowCallbackHandler handler) {
    IntFunction<String> condition =
        count ->
            switch (sql.dialect) {
              case MYSQL ->
                  String.join(
                      " or ", Collections.nCopies(count, "(job_id = ? and run_number = ?)"));
              case H2 ->
                  "(job_id, run_number) in ("
                      + String.join(", ", Collections.nCopies(count, "(?, ?)"))
                      + ")";
              case POSTGRESQL ->
                  "(job_id, run_number) in (values "
                      + String.join(", ", Collections.nCopies(count, "(?, ?)"))
                      + ")";
            };
    sql.forEach(
        keys,
        "select " + columns + " from punctual_job_run where %s" + locking,
        condition,
        key -> List.of(key.job(), key.number()),
        handler);
  }

  private static RunKey keyOf(ResultSet row) throws SQLException {
    return new RunKey(row.getString("job_id"), row.getLong("run_number"));
  }

  @Override
  public void store(List<Edit> edits, String node, long change) {
    List<List<@Nullable Object>> taken = new ArrayList<>();
    List<List<@Nullable Object>> ended = new ArrayList<>();
    List<List<@Nullable Object>> deleted = new ArrayList<>();
    List<List<@Nullable Object>> spent = new ArrayList<>();
    List<List<@Nullable Object>> noted = new ArrayList<>();
    for (Edit edit : edits) {
      JobRow row = edit.after();
      JobState.Entry running = row.state().running();

      if (edit.takenBy != null && running != null) {
        Attempt attempt = running.attempt();
        taken.add(
            Arrays.asList(
                row.id(),
                row.runs(),
                attempt.slot().toEpochMilli(),
                attempt.number(),
                attempt.onRequest(),
                Columns.fit(row.state().requests().userOf(attempt), 255, onlyAscii),
                Columns.text(edit.takenBy, 255),
                running.time().toEpochMilli()));
      }
      edit.ended.forEach(
          (number, run) -> ended.add(Sql.with(Columns.ofEnd(run, onlyAscii), row.id(), number)));
      edit.deleted.forEach(number -> deleted.add(Arrays.asList(row.id(), number)));
      edit.spentCheckpoints.forEach(key -> spent.add(Arrays.asList(row.id(), key)));
      noted.addAll(HistorySql.changesOf(edit, onlyAscii));
    }
    deleteRunsBeforeFirst(edits);
    JobColumns.Changes jobs = JobColumns.of(edits, node, change);
    sql.updateAll("punctual_job_state", jobs.columns(), List.of("id"), jobs.rows());
    sql.insertAll("punctual_job_run", OF_TAKEN_RUN, taken);
    sql.updateAll("punctual_job_run", Columns.OF_END, List.of("job_id", "run_number"), ended);
    sql.batch("delete from punctual_job_run" + OF_RUN, deleted);
    sql.batch("delete from " + CheckpointSql.TABLE + CheckpointSql.OF_SLOT, spent);
    sql.batch(Sql.insertInto(HistorySql.CHANGES, HistorySql.OF_CHANGE), noted);
  }

  // Runs.

  @Override
  public Map<RunKey, EndedRun> endedRuns(Collection<RunKey> keys) {
    return keys.isEmpty() ? Map.of() : sql.inTransaction(() -> endsOf(keys));
  }

  @Override
  public @Nullable EndedRun endOf(RunKey run) {
    return endsOf(List.of(run)).get(run);
  }

  private Map<RunKey, EndedRun> endsOf(Collection<RunKey> keys) {
    Map<RunKey, EndedRun> runs = new HashMap<>();
    forRuns(
        keys,
        "*",
        "",
        row -> {
          if (row.getString("outcome") != null) {
            runs.put(keyOf(row), Columns.runOf(row));
          }
        });
    return runs;
  }

  @Override
  public boolean hasMovedCheckpoint(RunKey run) {
    return !jdbc.queryForList(
            "select slot from " + CheckpointSql.TABLE + OF_RUN, run.job(), run.number())
        .isEmpty();
  }

  @Override
  public HistoryTables history() {
    return history;
  }

  @Override
  public CheckpointTables checkpoints() {
    return checkpoints;
  }

  @Override
  public Cluster.Location locate(Object dataSource, Node node) {
    return fence.locate((DataSource) dataSource, node);
  }

  @Override
  public RunFence.Hold holdRun(
      Object dataSource, RunKey run, Node node, Duration lease, @Nullable EndedRun end) {
    return fence.hold(dataSource, run, node, lease, end);
  }

  // Limits.

  @Override
  public void createLimit(String id) {
    if (jdbc.queryForList("select id from punctual_group where id = ?", id).isEmpty()) {
      unlessThere("insert into punctual_group (id, revision) values (?, 0)", id);
    }
  }

  @Override
  public List<LimitRow> lockLimits(Collection<String> ids) {
    List<LimitRow> rows = new ArrayList<>();
    sql.forIds(
        ids,
        "select id, waiter from punctual_group where id %s for update skip locked",
        row -> rows.add(new LimitRow(row.getString(1), Columns.waiterOf(row.getString(2)))));
    return rows;
  }

  @Override
  public List<Occupant> occupantsOf(String limit) {
    return jdbc.query(
        "select id, name, run_node, running from punctual_job_state where run_limit = ? and run_node is not null",
        (row, number) ->
            new Occupant(
                row.getString(1),
                row.getString(2),
                row.getString(3),
                Columns.entryOf(row.getString(4)).time()),
        limit);
  }

  @Override
  public void storeLimits(List<LimitRow> rows) {
    sql.batch(
        "update punctual_group set revision = revision + 1, waiter = ? where id = ?",
        rows.stream()
            .map(row -> Sql.with(List.of(), Columns.write(row.next()), row.id()))
            .toList());
  }

  // What is left over.

  @Override
  public Names names() {
    Names names = new Names(new HashMap<>(), new HashMap<>(), new HashSet<>());
    RowCallbackHandler collect =
        row -> {
          names.jobs().put(row.getString("id"), row.getString("name"));
          if (row.getString("renamed_id") != null) {
            names.renamed().put(row.getString("id"), row.getString("renamed_id"));
          }
        };
    return sql.inTransaction(
        () -> {
          jdbc.query(
              "select id, name, renamed_id from punctual_job_state where application = ? and kind in ('job', 'renamed') and family is null",
              collect,
              application);
          members.families().stream().filter(members::hasMembers).forEach(names.families()::add);
          return names;
        });
  }

  @Override
  public MemberTables members() {
    return members;
  }

  @Override
  public void delete(Collection<String> ids) {
    sql.inTransaction(() -> sql.deleteJobs(ids));
  }

  /** It takes only rows that are free, and a few hundred at a time, so that it holds up no run. */
  @Override
  public void sweep(Collection<String> members, Instant now) {
    List<String> unseen =
        jdbc.queryForList(
            "select id from punctual_job_state where application = ? and family is not null and seen_at < ?"
                + UNLESS_STORED,
            String.class,
            application,
            now.minus(Duration.ofDays(1)).toEpochMilli());
    Set<String> present = Set.copyOf(members);
    for (List<String> some : Batches.of(unseen, 500)) {
      sql.inTransaction(() -> sweepSome(some, present, now));
    }
    this.members.deleteFormerMembers(now);
    jdbc.update(
        "delete from punctual_node where application = ? and renewed_at < "
            + sql.dialect.now
            + " - ?",
        application,
        MEMORY_OF_NODES.toMillis());
  }

  private boolean sweepSome(List<String> ids, Set<String> present, Instant now) {
    List<List<@Nullable Object>> seen = new ArrayList<>();
    List<String> gone = new ArrayList<>();
    sql.forIds(
        ids,
        "select id, seen_at from punctual_job_state where id %s"
            + UNLESS_STORED
            + " for update skip locked",
        row -> {
          if (present.contains(row.getString(1))) {
            seen.add(Arrays.asList(now.toEpochMilli(), row.getString(1)));
          } else if (row.getLong(2) < now.minus(MEMORY_OF_MEMBERS).toEpochMilli()) {
            gone.add(row.getString(1));
          }
        });
    sql.batch("update punctual_job_state set seen_at = ? where id = ?", seen);
    return sql.deleteJobs(gone);
  }
}
