package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import java.time.Duration;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The names that are stored, by which a job that was renamed finds its row. */
final class StoredNames {
  private final RowCopies store;
  private final CachedQuery<Tables.Names> lately;
  private volatile Tables.Names names = Tables.Names.NONE;

  StoredNames(RowCopies store) {
    this.store = store;
    this.lately =
        new CachedQuery<>(
            store, Duration.ofMillis(500), Tables.Names.NONE, () -> names = store.tables.names());
  }

  /** Reads the names again, unless that has just been done or takes long. */
  void refresh() {
    lately.get();
  }

  Tables.Names asLastRead() {
    return names;
  }

  CompletableFuture<Tables.Names> readSoon() {
    return store.calls.callWithPriority(
        StoreCalls.LONGEST_WAIT, () -> names = store.tables.names());
  }

  Tables.Names read() {
    return Commands.await(
        store,
        "The database of the durable jobs is down, so their names cannot be read: ",
        this::readSoon);
  }

  /**
   * Returns the id of a job's row.
   *
   * @param own the id that goes with its name
   * @param mayWrite false for a node that does not run the job, and so changes nothing
   */
  String idOf(String own, JobName name, JobSettings settings, boolean mayWrite) {
    String former = settings.renamedFrom();
    if (former != null && name.family() != null) {
      throw new SetUpException(
          "punctual.jobs."
              + name.family()
              + ".renamed-from is set, but a family cannot be renamed. Remove the setting, and keep the family's name");
    }
    // A job that has just been given a name goes on from the row of its class and method.
    String sought = former != null || names.jobs().containsKey(own) ? former : name.ofMethod();
    String id =
        requireNonNullElse(
            names.renamed().get(own),
            sought == null ? own : requireNonNullElse(rowNamed(sought), own));
    if (former != null
        && id.equals(own)
        && !names.jobs().isEmpty()
        && !names.jobs().containsKey(own)) {
      DurableLog.LOG.warn(
          "Job "
              + name.shown()
              + " starts afresh. Its renamed-from is "
              + former
              + ", but no job of that name is stored"
              + JobNames.nearest(former, names.jobs().values())
                  .map("; the nearest is "::concat)
                  .orElse(""));
    }
    RowCopy other = store.get(id);
    if (other != null && !other.name.equals(name) && !other.isDone()) {
      throw new SetUpException(
          "The jobs "
              + other.name.shown()
              + " and "
              + name.shown()
              + " would share their stored state, because one was renamed from the other. A former name stays taken, so give the newer job a different one");
    }
    if (id.equals(own) || other != null || names.renamed().containsKey(own)) {
      return id;
    }
    return (mayWrite ? link(own, id, name, settings) : !names.jobs().containsKey(own)) ? id : own;
  }

  /** The name is matched as in a property. */
  private @Nullable String rowNamed(String former) {
    Tables.Names known = names;
    return known.jobs().entrySet().stream()
        .filter(job -> JobNames.key(job.getValue()).equals(JobNames.key(former)))
        .min(Comparator.comparing(job -> !job.getValue().equals(former)))
        .map(job -> known.renamed().getOrDefault(job.getKey(), job.getKey()))
        .orElse(null);
  }

  /**
   * Stores the new name, so that the job finds its row without the setting too. It may have run
   * under that name before it got the setting, and must then not repeat those slots. They are
   * entered before the nodes are sent to the other row, and once more for what came in between.
   *
   * @return false if the row of the new name has a run, which must end there. The job keeps that
   *     row until a node starts at a better time.
   */
  private boolean link(String own, String id, JobName name, JobSettings settings) {
    JobRow.Role renamed = new JobRow.Role(JobRow.Kind.RENAMED, id);
    boolean merges = names.jobs().containsKey(id);
    JobRow row = change(new RowWithoutRuns(store, own, name, settings, renamed), (edit, run) -> {});
    if (row.role().equals(renamed) || row.holder() != null) {
      return row.holder() == null;
    }
    Consumer<JobRow> merge =
        other ->
            change(
                new RowWithoutRuns(store, id, name, settings, null),
                (edit, run) -> edit.apply(new Event.Merge(other.state())));
    if (merges) {
      merge.accept(row);
    }
    row =
        change(
            new RowWithoutRuns(store, own, name, settings, renamed),
            (edit, run) -> edit.role = edit.holder == null ? renamed : edit.role);
    if (merges && row.role().equals(renamed)) {
      merge.accept(row);
    }
    return row.role().equals(renamed);
  }

  private JobRow change(RowWithoutRuns copy, Writer.Operation operation) {
    store.add(copy);
    try {
      new Commands(copy).apply(operation);
      return requireNonNull(copy.row());
    } finally {
      copy.close();
    }
  }
}
