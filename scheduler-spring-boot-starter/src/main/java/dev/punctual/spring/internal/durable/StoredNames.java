package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobNames;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.settings.SetUpException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Finds the row of a job that was renamed, and the rows that no job of this node has. */
final class StoredNames {
  /** Longer than a node that lives takes to read a change, and to answer it. */
  private static final Duration TIME_TO_ANSWER = Membership.FRESHNESS.plusSeconds(1);

  private final RowCopies store;
  private final Function<JobName, String> ids;
  private final Predicate<String> isFamilyHere;

  /** As they were last read. */
  private volatile Tables.Names names = Tables.Names.NONE;

  private volatile Predicate<String> isDeclared = name -> false;

  StoredNames(RowCopies store, Function<JobName, String> ids, Predicate<String> isFamilyHere) {
    this.ids = ids;
    this.store = store;
    this.isFamilyHere = isFamilyHere;
  }

  CompletableFuture<Tables.Names> readSoon() {
    return store.calls.urgently(StoreCalls.LONGEST_WAIT, () -> names = store.tables.names());
  }

  Tables.Names read() {
    return Commands.await(
        store,
        "The database of the durable jobs is down, so their names cannot be read: ",
        this::readSoon);
  }

  // Renaming.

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
    String id =
        requireNonNullElse(
            names.renamed().get(own),
            former == null ? own : requireNonNullElse(rowNamed(former), own));
    if (former != null
        && id.equals(own)
        && !names.jobs().isEmpty()
        && !names.jobs().containsKey(own)) {
      LossLog.LOG.warn(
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
    return Stream.concat(known.jobs().entrySet().stream(), known.notYetMoved().entrySet().stream())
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
    JobRow row = change(new PlainRow(store, own, name, settings, renamed), (edit, run) -> {});
    if (row.role().equals(renamed) || row.holder() != null) {
      return row.holder() == null;
    }
    Consumer<JobRow> merge =
        other ->
            change(
                new PlainRow(store, id, name, settings, null),
                (edit, run) -> edit.apply(new Event.Merge(other.state())));
    if (merges) {
      merge.accept(row);
    }
    row =
        change(
            new PlainRow(store, own, name, settings, renamed),
            (edit, run) -> edit.role = edit.holder == null ? renamed : edit.role);
    if (merges && row.role().equals(renamed)) {
      merge.accept(row);
    }
    return row.role().equals(renamed);
  }

  private JobRow change(PlainRow copy, Writer.Operation operation) {
    store.add(copy);
    try {
      new Commands(copy).apply(operation);
      return requireNonNull(copy.row());
    } finally {
      copy.close();
    }
  }

  // Orphans.

  /**
   * Warns of them, as after a class was renamed.
   *
   * @param declared tells whether a name is a method's, whose bean may not have been made yet
   */
  @SuppressWarnings("FutureReturnValueIgnored") // It is only advice.
  void warnOfOrphans(Predicate<String> declared) {
    isDeclared = declared;
    readSoon()
        .thenRun(
            () -> {
              if (!orphans().isEmpty()) {
                LossLog.LOG.warn(
                    "These durable jobs are stored, but this node has none of them: "
                        + orphans()
                        + ". If one was renamed, set punctual.jobs.<new name>.renamed-from to keep its pause, schedule and owed slots. If it is gone, forget it on the page or through Jobs");
              }
            });
  }

  /** Goes by the names as they were last read. */
  List<String> orphans() {
    Tables.Names known = names;
    Stream<String> jobs = orphanedJobs(known).map(id -> latestName(known, id));
    return Stream.concat(jobs, known.families().stream().filter(isFamilyHere.negate()))
        .sorted()
        .toList();
  }

  private Stream<String> orphanedJobs(Tables.Names known) {
    return known.jobs().keySet().stream()
        .filter(
            id ->
                store.get(id) == null
                    && !known.renamed().containsKey(id)
                    && !isDeclared.test(latestName(known, id)));
  }

  private static String latestName(Tables.Names known, String id) {
    return requireNonNull(known.jobs().get(newNamesOf(known, id).findAny().orElse(id)));
  }

  private static Stream<String> newNamesOf(Tables.Names known, String id) {
    return known.renamed().entrySet().stream()
        .filter(link -> link.getValue().equals(id))
        .map(Map.Entry::getKey);
  }

  /** Returns false if no orphan has the name. */
  boolean forget(String name) {
    Tables.Names known = read();
    boolean isFamily = known.families().contains(name) && !isFamilyHere.test(name);
    Optional<String> found =
        isFamily
            ? Optional.of(DurableFamily.idOf(name, ids))
            : orphanedJobs(known).filter(id -> latestName(known, id).equals(name)).findAny();
    if (found.isEmpty()) {
      return false;
    }
    String id = found.get();
    Assert.state(
        !isWantedElsewhere(
            new PlainRow(store, id, new JobName(name, name, null), JobSettings.NONE, null)),
        () ->
            "Another node still has "
                + name
                + ", so it is not forgotten. Try again once no node has it");
    Commands.await(
        store,
        "The database of the durable jobs is down, so " + name + " may not have been forgotten: ",
        () ->
            store.calls.inOrder(
                Duration.ofMinutes(5),
                () -> {
                  Stream<String> others =
                      isFamily
                          ? store.tables.membersOf(name).stream().map(JobRow::id)
                          : newNamesOf(known, id);
                  store.tables.delete(Stream.concat(Stream.of(id), others).toList());
                  return true;
                }));
    read();
    return true;
  }

  /**
   * Writes the challenge of a node that has the job switched off, which any worker that has it
   * answers.
   */
  private boolean isWantedElsewhere(PlainRow copy) {
    String self = store.members.self().id();
    Commands commands = new Commands(copy);
    store.add(copy);
    try {
      commands.apply(
          (edit, run) ->
              edit.challenge =
                  new JobRow.Challenge(self, null, null, edit.challenge.switchedOff()));
      JobRow.Challenge asked = requireNonNull(copy.row()).challenge();
      boolean isAlone =
          store.members.all().stream()
              .map(Tables.SeenNode::node)
              .allMatch(node -> node.closed() || node.id().equals(self));
      boolean isAnswered =
          !isAlone
              && commands.await(
                  "it is not forgotten",
                  () ->
                      commands.until(
                          TIME_TO_ANSWER,
                          () ->
                              store.calls.urgently(
                                  store.members.patience(),
                                  () ->
                                      store.tables.read(List.of(copy.id())).stream()
                                          .anyMatch(row -> !row.challenge().equals(asked)))));
      commands.apply(
          (edit, run) ->
              edit.challenge =
                  self.equals(edit.challenge.challenger())
                      ? new JobRow.Challenge(null, null, null, edit.challenge.switchedOff())
                      : edit.challenge);
      return isAnswered;
    } finally {
      copy.close();
    }
  }
}
