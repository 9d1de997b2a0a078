package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.Lookup;
import dev.punctual.spring.internal.cluster.durable.MemberTables;
import dev.punctual.spring.internal.cluster.durable.ScheduleText;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.run.transactions.OpenTransaction;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The SQL for stored members. Each query goes by one of two indexes: that of the time when a member
 * is due, or that of the few members that have a concern.
 */
final class MemberSql implements MemberTables {
  static final String OF_FAMILY = " where application = ? and kind = 'stored' and family = ?";

  /** Release 0.3.0 leaves the concern of a member that it removes. */
  private static final String STILL_MEMBER = " and concat(kind, '') = 'stored'";

  private static final int MOST_DELETED_AT_ONCE = 500;
  private static final int WORST_WITHOUT_TROUBLE = Lookup.Concern.NO_TROUBLE.rank;

  /** For the queries that runs wait for. */
  private final Sql sql;

  /** For all others. It has connections of its own, since they may take long or wait for a row. */
  private final Sql aside;

  private final FenceSql fence;
  private final StoreLocator locator;

  private final String application;

  // The parts of the queries. MariaDB is told which index to use, since its statistics may be from
  // an empty table. H2 follows an index only if it is asked to sort by all of its columns.
  private final String byTime;
  private final String members;
  private final String inTimeOrder;

  /** Only members have a concern. With their kind in it, a query might go by the other index. */
  private final String withConcern;

  private final String inOrderOfConcern;

  MemberSql(Sql sql, Sql aside, FenceSql fence, StoreLocator locator, String application) {
    this.sql = sql;
    this.aside = aside;
    this.fence = fence;
    this.locator = locator;
    this.application = application;
    boolean isMySql = sql.dialect == Dialect.MYSQL;
    this.byTime = " from punctual_job_state" + (isMySql ? " force index (punctual_job_due)" : "");
    this.members = byTime + OF_FAMILY;
    this.inTimeOrder = " order by " + (isMySql ? "" : "application, kind, family, ") + "due_at";
    this.withConcern =
        " from punctual_job_state"
            + (isMySql ? " force index (punctual_job_concerns)" : "")
            + " where application = ? and family = ? and concern <= ";
    this.inOrderOfConcern = " order by " + (isMySql ? "" : "application, family, ") + "concern";
    OpenTransaction.trackAll();
  }

  /** With min, PostgreSQL would read all members of a family that its statistics take for small. */
  String queryOfFirstDue() {
    return "select due_at" + members + " and due_at >= 0" + inTimeOrder + sql.dialect.firstRows(1);
  }

  // Changes.

  @Override
  public @Nullable CallersTransaction callersTransaction(Tables.Node node) {
    OpenTransaction open = OpenTransaction.find(each -> locator.isOnStore(each, node));
    if (open == null) {
      locator.warnIfUntracked();
    }
    return open == null ? null : new InCallersTransaction(open);
  }

  private final class InCallersTransaction extends MemberChanges implements CallersTransaction {
    private final OpenTransaction open;

    InCallersTransaction(OpenTransaction open) {
      super(
          new JdbcTemplate((DataSource) open.dataSource()), sql.dialect, application, fence::table);
      this.open = open;
    }

    @Override
    public boolean insert(Tables.NewJob member) {
      open.lockedRows.add(member.row().id());
      return super.insert(member);
    }

    @Override
    public boolean hasLocked(String id) {
      return open.lockedRows.contains(id);
    }

    @Override
    public void whenCommitted(Runnable step) {
      open.whenCommitted(step);
    }
  }

  @Override
  public <T> T inOwnTransaction(Function<Transaction, T> work) {
    return aside.inTransaction(
        () -> work.apply(new MemberChanges(aside.jdbc, sql.dialect, application, table -> table)));
  }

  // By time.

  @Override
  public List<Due> due(String family, long until, int limit) {
    return sql.query(
        "select id, revision"
            + members
            + " and due_at <= ?"
            + inTimeOrder
            + sql.dialect.firstRows(limit),
        (row, number) -> new Due(row.getString(1), row.getLong(2)),
        application,
        family,
        until);
  }

  @Override
  public @Nullable First first(String family) {
    return DataAccessUtils.singleResult(
        aside.query(
            "select due_at, configured_schedule"
                + members
                + " and due_at > "
                + Lookup.ASKED
                + inTimeOrder
                + sql.dialect.firstRows(1),
            (row, number) -> new First(row.getLong(1), !ScheduleText.isOneOff(row.getString(2))),
            application,
            family));
  }

  @Override
  public long countDue(String family, long from, long to) {
    return from > to
        ? 0
        : count(members + " and due_at between ? and ?", application, family, from, to);
  }

  private long count(String rows, Object... values) {
    return aside.query("select count(*)" + rows, (row, number) -> row.getLong(1), values).get(0);
  }

  // By concern.

  @Override
  public Concerns concerns(String family, Lookup.Concern mildest) {
    return aside
        .query(
            "select count(case when concern = "
                + Lookup.Concern.FAILED_FOR_GOOD.rank
                + " then 1 end), count(case when failures_in_a_row > 0 then 1 end),"
                + " max(failures_in_a_row), count(slots_to_repair), sum(slots_to_repair), count(gaps), count(case when paused then 1 end)"
                + withConcern
                + mildest.rank
                + STILL_MEMBER,
            (row, number) ->
                new Concerns(
                    row.getLong(1),
                    row.getLong(2),
                    row.getLong(3),
                    row.getLong(4),
                    row.getLong(5),
                    row.getLong(6),
                    row.getLong(7)),
            application,
            family)
        .get(0);
  }

  @Override
  public Worst worst(String family, long lateBefore) {
    return aside
        .query(
            "select count(case when failures_in_a_row > 0 and not paused then 1 end), count(case when failures_in_a_row > 0 and paused then 1 end),"
                + " count(case when failures_in_a_row = 0 then slots_to_repair end)"
                + withConcern
                + Lookup.Concern.SLOTS_TO_REPAIR.rank
                + STILL_MEMBER
                + " and (paused or due_at + 0 not between ? and ?)",
            (row, number) -> new Worst(row.getLong(1), row.getLong(2), row.getLong(3)),
            application,
            family,
            Lookup.ASKED + 1,
            lateBefore - 1)
        .get(0);
  }

  @Override
  public List<String> failed(String family, int limit) {
    return aside.query(
        "select id"
            + withConcern
            + Lookup.Concern.FAILED_FOR_GOOD.rank
            + STILL_MEMBER
            + " and reruns is null"
            + sql.dialect.firstRows(limit),
        (row, number) -> row.getString(1),
        application,
        family);
  }

  // Lists.

  @Override
  public List<JobRow> all(String family, int limit) {
    return aside.query(
        JobColumns.SELECT + members + sql.dialect.firstRows(limit),
        (row, number) -> Columns.jobOf(row),
        application,
        family);
  }

  @Override
  public long count(Query query) {
    return count(rowsOf(query), valuesOf(query));
  }

  @Override
  public List<JobRow> page(Query query, boolean byName, long offset, int limit) {
    String order =
        byName
            ? " order by " + (query.inTrouble() ? "paused, " : "") + "lower(name), name"
            : goesByConcern(query) ? inOrderOfConcern : inTimeOrder;
    return aside.query(
        JobColumns.SELECT + rowsOf(query) + order + sql.dialect.rowsAfter(offset, limit),
        (row, number) -> Columns.jobOf(row),
        valuesOf(query));
  }

  private static boolean goesByConcern(Query query) {
    return query.inTrouble()
        || query.selection() == Selection.WITH_GAPS
        || query.selection() == Selection.PAUSED;
  }

  private String rowsOf(Query query) {
    String rows =
        goesByConcern(query)
            ? withConcern
                + (query.inTrouble()
                    ? WORST_WITHOUT_TROUBLE - 1
                    : WORST_WITHOUT_TROUBLE + " and concern >= " + WORST_WITHOUT_TROUBLE)
                + STILL_MEMBER
            : members
                + " and coalesce(concern, "
                + WORST_WITHOUT_TROUBLE
                + ") = "
                + WORST_WITHOUT_TROUBLE;
    String selected =
        switch (query.selection()) {
          case ALL -> "";
          case WITH_GAPS -> " and gaps is not null";
          case PAUSED -> " and paused";
          case FAILING -> " and failures_in_a_row > 0";
          case LATE ->
              " and not paused and due_at between "
                  + (Lookup.ASKED + 1)
                  + " and "
                  + (query.lateBefore() - 1);
        };
    return rows
        + selected
        + " and due_at > "
        + Lookup.RUNNING
        + (query.text().isEmpty() ? "" : " and lower(name) like ? escape '!'");
  }

  private Object[] valuesOf(Query query) {
    return query.text().isEmpty()
        ? new Object[] {application, query.family()}
        : new Object[] {
          application,
          query.family(),
          "%" + Columns.text(query.text(), 255).replaceAll("[!%_]", "!$0") + "%"
        };
  }

  // Upkeep.

  /**
   * The conditions on the family are hidden, so that the query goes by the index of the changes.
   */
  @Override
  public List<String> announced(String family) {
    return aside.query(
        "select id from punctual_job_state where changed_by > '' and concat(application, '') = ? and concat(family, '') = ?"
            + STILL_MEMBER,
        (row, number) -> row.getString(1),
        application,
        family);
  }

  @Override
  public List<String> changedAfter(String family, Instant time) {
    return aside.query(
        "select id" + members + " and due_at > ? and seen_at > ?",
        (row, number) -> row.getString(1),
        application,
        family,
        time.toEpochMilli(),
        time.toEpochMilli());
  }

  /** Returns the names of the families that have a row. */
  List<String> families() {
    return sql.jdbc.queryForList(
        "select family from punctual_job_state where application = ? and kind = 'family'",
        String.class,
        application);
  }

  boolean hasMembers(String family) {
    return !sql.jdbc
        .queryForList(
            "select id" + members + sql.dialect.firstRows(1), String.class, application, family)
        .isEmpty();
  }

  /** Deletes the rows of members that were removed or have finished, once their time is up. */
  void deleteFormerMembers(Instant now) {
    for (String family : sql.inTransaction(this::families)) {
      for (String kind : List.of("removed", "finished")) {
        delete(
            family,
            "kind = '"
                + kind
                + "' and due_at < "
                + now.toEpochMilli()
                + " and seen_at < "
                + now.minus(OneOffTimetable.MEMORY).toEpochMilli());
      }
    }
  }

  @Override
  public void deleteAll(String family) {
    for (String kind : List.of("stored", "removed", "finished")) {
      delete(family, "kind = '" + kind + "'");
    }
  }

  /**
   * Deletes a few hundred free rows at a time, so that it holds up no run. The search takes no
   * lock, since on MariaDB that would lock every row that it passes.
   */
  private void delete(String family, String condition) {
    List<String> locked = new ArrayList<>();
    do {
      locked.clear();
      List<String> found =
          aside.query(
              "select id"
                  + byTime
                  + " where application = ? and family = ? and "
                  + condition
                  + inTimeOrder
                  + sql.dialect.firstRows(MOST_DELETED_AT_ONCE),
              (row, number) -> row.getString(1),
              application,
              family);
      if (!found.isEmpty()) {
        aside.inTransaction(
            () -> {
              aside.forIds(
                  found,
                  "select id from punctual_job_state where id %s and "
                      + condition
                      + " for update skip locked",
                  row -> locked.add(row.getString(1)));
              return aside.deleteJobs(locked);
            });
      }
    } while (!locked.isEmpty());
  }
}
