package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Node;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/**
 * The tables in memory, on a clock of the test's. {@link TablesContract} holds them to what SQL
 * does.
 */
final class MemoryTables implements Tables {
  private record Stamp(String node, long change) {}

  private final Clock clock;
  private final Map<String, SeenNode> nodes = new TreeMap<>();
  private final Map<String, JobRow> jobs = new TreeMap<>();
  private final Map<String, JobName> names = new HashMap<>();
  private final Map<String, Stamp> stamps = new TreeMap<>();
  private final Map<RunKey, Optional<EndedRun>> runs = new HashMap<>();
  private final Map<String, LimitRow> limits = new HashMap<>();
  private final Map<Slot, Checkpoint> checkpoints = new HashMap<>();
  private final Map<String, List<JobChange>> changes = new HashMap<>();

  private record Slot(String job, long key) {}

  private record Checkpoint(String position, long movedBy) {}

  /** Each checkpoint that was ever committed, as its job, its key and its position. */
  final List<List<Object>> committedCheckpoints = new ArrayList<>();

  final Set<Object> locked = new HashSet<>();

  boolean refusesToCommit;

  /** The ids of the members whose puts and removes are rolled back. */
  final Set<String> rollsBack = new HashSet<>();

  MemoryTables(Clock clock) {
    this.clock = clock;
  }

  private Instant now() {
    return clock.instant().truncatedTo(ChronoUnit.MILLIS);
  }

  @Override
  public boolean renew(Node node, long storedBeat) {
    SeenNode before = nodes.get(node.id());
    nodes.merge(
        node.id(),
        new SeenNode(node, now(), 0, false, null),
        (old, fresh) -> old.node().beat() < node.beat() ? fresh : old);
    return (before == null ? 0 : before.node().beat()) >= storedBeat;
  }

  @Override
  public NodeList listNodes(List<String> families) {
    Map<String, Long> firstDue = new HashMap<>();
    families.forEach(
        family ->
            rowsOf(family)
                .findFirst()
                .ifPresent(row -> firstDue.put(family, row.lookup().dueAt())));
    Map<String, Long> latest = new HashMap<>();
    stamps.values().forEach(stamp -> latest.merge(stamp.node(), stamp.change(), Math::max));
    return new NodeList(
        now(),
        nodes.values().stream()
            .map(
                seen ->
                    new SeenNode(
                        seen.node(),
                        seen.renewed(),
                        latest.getOrDefault(seen.node().id(), 0L),
                        false,
                        null))
            .toList(),
        firstDue);
  }

  @Override
  public List<JobRow> changedBy(String node, long after) {
    return stamps.entrySet().stream()
        .filter(each -> each.getValue().node().equals(node) && each.getValue().change() > after)
        .map(each -> jobs.get(each.getKey()))
        .toList();
  }

  @Override
  public List<JobRow> read(Collection<String> ids) {
    return ids.stream().map(jobs::get).filter(Objects::nonNull).toList();
  }

  @Override
  public Map<String, Long> revisionsOf(Collection<String> ids) {
    return read(ids).stream().collect(Collectors.toMap(JobRow::id, JobRow::revision));
  }

  @Override
  public void create(List<NewJob> made) {
    made.forEach(job -> jobs.putIfAbsent(job.row().id(), job.row()));
    made.forEach(job -> names.putIfAbsent(job.row().id(), job.name()));
  }

  @Override
  public <T> T inTransaction(Function<Transaction, T> work) {
    Open open = new Open();
    try {
      T result = work.apply(open);
      Assert.state(
          !refusesToCommit && Collections.disjoint(open.mine, rollsBack), "The commit fails");
      open.writes.forEach(Runnable::run);
      return result;
    } finally {
      locked.removeAll(open.mine);
    }
  }

  private final class Open implements Transaction, MemberTables.Transaction {
    final Set<Object> mine = new HashSet<>();
    final List<Runnable> writes = new ArrayList<>();

    private boolean tryLock(Object row) {
      return mine.contains(row) || (locked.add(row) && mine.add(row));
    }

    /** A statement that would have to wait for its row fails, as after a timeout. */
    @Override
    public boolean insert(NewJob member) {
      Assert.state(tryLock(member.row().id()), "The row is locked");
      boolean isNew = !jobs.containsKey(member.row().id());
      writes.add(() -> create(List.of(member)));
      return isNew;
    }

    @Override
    public JobRow lock(String id) {
      return jobs.get(id);
    }

    @Override
    public void store(Edit edit) {
      writes.add(() -> write(edit, null));
    }

    @Override
    public List<String> namesOf(String family, int limit) {
      return rowsOf(family).limit(limit).map(row -> row.role().of()).toList();
    }

    @Override
    public List<JobRow> lockJobs(Collection<String> ids) {
      return read(ids).stream().filter(row -> tryLock(row.id())).toList();
    }

    @Override
    public Map<String, Long> lockRevisions(Collection<String> ids) {
      return revisionsOf(lockJobs(ids).stream().map(JobRow::id).toList());
    }

    @Override
    public Map<RunKey, Optional<Outcome>> lockRuns(Collection<RunKey> keys) {
      return existingRuns(keys).stream()
          .filter(this::tryLock)
          .collect(Collectors.toMap(key -> key, key -> runs.get(key).map(EndedRun::outcome)));
    }

    @Override
    public List<LimitRow> lockLimits(Collection<String> ids) {
      return ids.stream()
          .filter(id -> limits.containsKey(id) && tryLock(List.of(id)))
          .map(limits::get)
          .toList();
    }

    @Override
    public List<Occupant> occupantsOf(String limit) {
      return jobs.values().stream()
          .filter(row -> row.holder() != null && limit.equals(row.holder().limit()))
          .map(
              row ->
                  new Occupant(
                      row.id(),
                      names.get(row.id()).shown(),
                      row.holder().node(),
                      row.state().running().time()))
          .toList();
    }

    @Override
    public void storeLimits(List<LimitRow> rows) {
      rows.forEach(row -> writes.add(() -> limits.put(row.id(), row)));
    }

    @Override
    public EndedRun endOf(RunKey run) {
      return endedRuns(List.of(run)).get(run);
    }

    @Override
    public boolean hasMovedCheckpoint(RunKey run) {
      return checkpoints.entrySet().stream()
          .anyMatch(
              each ->
                  each.getKey().job().equals(run.job())
                      && each.getValue().movedBy() == run.number());
    }

    @Override
    public Set<String> existingJobs(Collection<String> ids) {
      return ids.stream().filter(jobs::containsKey).collect(Collectors.toSet());
    }

    @Override
    public Set<RunKey> existingRuns(Collection<RunKey> keys) {
      return keys.stream().filter(runs::containsKey).collect(Collectors.toSet());
    }

    @Override
    public void store(List<Edit> edits, String node, long change) {
      edits.forEach(edit -> writes.add(() -> write(edit, new Stamp(node, change))));
    }
  }

  private void write(Edit edit, Stamp stamp) {
    JobRow row = edit.after();
    jobs.put(row.id(), row);
    stamps.compute(row.id(), (id, old) -> edit.isAnnounced ? stamp : null);
    if (edit.takenBy != null) {
      assertThat(runs.put(row.latestRun(), Optional.empty()))
          .as("an earlier run of that number")
          .isNull();
    }
    edit.ended.forEach(
        (number, run) -> runs.replace(new RunKey(row.id(), number), Optional.of(run)));
    edit.deleted.forEach(number -> runs.remove(new RunKey(row.id(), number)));
    if (edit.deletesCheckpoints()) {
      checkpoints
          .keySet()
          .removeIf(slot -> slot.job().equals(row.id()) && edit.deletesCheckpoint(slot.key()));
    }
    edit.notes.forEach(
        note ->
            changes.computeIfAbsent(row.id(), id -> new ArrayList<>()).add(0, note.at(edit.now())));
  }

  @Override
  public Map<RunKey, EndedRun> endedRuns(Collection<RunKey> keys) {
    Map<RunKey, EndedRun> ended = new HashMap<>();
    keys.forEach(
        key -> runs.getOrDefault(key, Optional.empty()).ifPresent(run -> ended.put(key, run)));
    return ended;
  }

  /** It deletes nothing, since no test that uses these tables lasts long enough. */
  @Override
  public HistoryTables history() {
    return new HistoryTables() {
      @Override
      public List<PastRun> runs(String job, Span slots, int limit) {
        return runsOf(job).stream().filter(run -> slots.contains(run.slot())).limit(limit).toList();
      }

      @Override
      public List<JobChange> changes(String job, int limit) {
        return changes.getOrDefault(job, List.of()).stream().limit(limit).toList();
      }

      @Override
      public void deleteRuns(String job, Instant before, long upToNumber, long exceptNumber) {}

      @Override
      public void deleteChanges(String job, Instant before, int latest) {}
    };
  }

  @Override
  public CheckpointTables checkpoints() {
    return new CheckpointTables() {
      @Override
      public String peek(String job, long key) {
        Checkpoint found = checkpoints.get(new Slot(job, key));
        return found == null ? null : found.position();
      }

      @Override
      public String read(Keeper keeper) {
        return peek(keeper.run().job(), keeper.key());
      }

      @Override
      public boolean write(Keeper keeper, String position, boolean hasMoved) {
        if (!hold(keeper.run(), null)) {
          return false;
        }
        checkpoints.put(
            new Slot(keeper.run().job(), keeper.key()),
            new Checkpoint(position, hasMoved ? keeper.run().number() : 0));
        committedCheckpoints.add(List.of(keeper.run().job(), keeper.key(), position));
        return true;
      }

      /** The transaction commits at once. */
      @Override
      public void joinTransaction(
          Keeper keeper, Consumer<CheckpointTables.Transaction> beforeCommit) {
        beforeCommit.accept((position, hasMoved) -> write(keeper, position, hasMoved));
      }
    };
  }

  List<PastRun> runsOf(String id) {
    return endedRuns(runs.keySet()).entrySet().stream()
        .filter(run -> run.getKey().job().equals(id))
        .sorted(Comparator.comparing(run -> -run.getKey().number()))
        .<PastRun>map(run -> run.getValue().withoutStackTrace())
        .toList();
  }

  @Override
  public void createLimit(String id) {
    limits.putIfAbsent(id, new LimitRow(id, null));
  }

  @Override
  public Names names() {
    Names found = new Names(new HashMap<>(), new HashMap<>(), new HashSet<>());
    jobs.forEach(
        (id, row) -> {
          JobName name = names.get(id);
          if (name.family() == null) {
            found.jobs().put(id, name.shown());
          }
          if (row.role().kind() == JobRow.Kind.RENAMED) {
            found.renamed().put(id, row.role().of());
          } else if (row.role().kind() == JobRow.Kind.FAMILY
              && rowsOf(name.family()).findAny().isPresent()) {
            found.families().add(name.family());
          }
        });
    return found;
  }

  /** Returns the members of a family, the first due first. */
  private Stream<JobRow> rowsOf(String family) {
    return jobs.values().stream()
        .filter(
            row ->
                row.isMember()
                    && row.role().of().startsWith(family + ":")
                    && row.lookup().dueAt() != null)
        .sorted(Comparator.comparing(row -> row.lookup().dueAt()));
  }

  @Override
  public MemberTables members() {
    return new Members();
  }

  /** Has only what runs need. Lists and totals are tested on SQL. */
  private final class Members implements MemberTables {
    @Override
    public CallersTransaction callersTransaction(Node node) {
      return null;
    }

    @Override
    public <T> T inOwnTransaction(Function<MemberTables.Transaction, T> work) {
      return inTransaction(open -> work.apply((Open) open));
    }

    @Override
    public List<Due> due(String family, long until, int limit) {
      return rowsOf(family)
          .filter(row -> row.lookup().dueAt() <= until)
          .limit(limit)
          .map(row -> new Due(row.id(), row.revision()))
          .toList();
    }

    @Override
    public List<String> announced(String family) {
      return rowsOf(family).map(JobRow::id).filter(stamps::containsKey).toList();
    }

    @Override
    public List<String> changedAfter(String family, Instant time) {
      return List.of();
    }

    @Override
    public List<JobRow> all(String family, int limit) {
      return rowsOf(family).limit(limit).toList();
    }

    @Override
    public First first(String family) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long countDue(String family, long from, long to) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Concerns concerns(String family, Lookup.Concern mildest) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Worst worst(String family, long lateBefore) {
      throw new UnsupportedOperationException();
    }

    @Override
    public List<String> failed(String family, int limit) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long count(Query query) {
      throw new UnsupportedOperationException();
    }

    @Override
    public List<JobRow> page(Query query, boolean byName, long offset, int limit) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void deleteAll(String family) {
      throw new UnsupportedOperationException();
    }
  }

  @Override
  public void delete(Collection<String> ids) {
    jobs.keySet().removeAll(ids);
    stamps.keySet().removeAll(ids);
    changes.keySet().removeAll(ids);
    checkpoints.keySet().removeIf(slot -> ids.contains(slot.job()));
    runs.keySet().removeIf(run -> ids.contains(run.job()));
  }

  /** No test that uses these tables lasts long enough for a row to be old. */
  @Override
  public void sweep(Collection<String> members, Instant now) {}

  @Override
  public Cluster.Location locate(Object dataSource, Node node) {
    return Cluster.Location.STORE;
  }

  /**
   * The transaction commits at once. One that would have to wait for the row fails, as after a
   * timeout.
   */
  @Override
  public RunFence.Hold holdRun(
      Object dataSource, RunKey run, Node node, Duration lease, EndedRun end) {
    return hold(run, end) ? RunFence.Hold.HELD : RunFence.Hold.TAKEN_OVER;
  }

  private boolean hold(RunKey run, EndedRun success) {
    Assert.state(!locked.contains(run), "The row of the run is locked");
    Optional<EndedRun> stored = runs.get(run);
    if (!runs.containsKey(run) || stored.isPresent()) {
      return success == null && runs.containsKey(run) && stored.get().outcome() == Outcome.SUCCESS;
    }
    runs.put(run, Optional.ofNullable(success));
    return true;
  }
}
