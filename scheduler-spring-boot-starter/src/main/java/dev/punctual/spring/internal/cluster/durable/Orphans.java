package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** The jobs and families that are stored, but that this node does not have. */
final class Orphans {
  /** Longer than a node that lives takes to read a change, and to answer it. */
  private static final Duration TIME_TO_ANSWER = Membership.FRESHNESS.plusSeconds(1);

  private final RowCopies store;
  private final StoredNames names;
  private final Function<JobName, String> ids;
  private final Predicate<String> isFamilyHere;
  private volatile Predicate<String> isDeclared = name -> false;

  Orphans(
      RowCopies store,
      StoredNames names,
      Function<JobName, String> ids,
      Predicate<String> isFamilyHere) {
    this.store = store;
    this.names = names;
    this.ids = ids;
    this.isFamilyHere = isFamilyHere;
  }

  /**
   * Warns of them, as after a class was renamed.
   *
   * @param declared tells whether a name is a method's, whose bean may not have been made yet
   */
  void warn(Predicate<String> declared) {
    isDeclared = declared;
    Futures.whenDone(
        names.readSoon(),
        (read, failure) -> {
          if (failure != null) {
            DurableLog.LOG.warn(
                "The stored jobs could not be compared with this node's: "
                    + StoreFailures.describe(failure));
          } else if (!list().isEmpty()) {
            DurableLog.LOG.warn(
                "These durable jobs are stored, but this node has none of them: "
                    + list()
                    + ". If one was renamed, set punctual.jobs.<new name>.renamed-from to keep its pause, schedule and owed slots. If it is gone, forget it on the page or through Jobs");
          }
        });
  }

  /** Goes by the names as they were last read. */
  List<String> list() {
    Tables.Names known = names.asLastRead();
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
    Tables.Names known = names.read();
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
            new RowWithoutRuns(store, id, new JobName(name, name, null), JobSettings.NONE, null)),
        () ->
            "Another node still has "
                + name
                + ", so it is not forgotten. Try again once no node has it");
    Commands.await(
        store,
        "The database of the durable jobs is down, so " + name + " may not have been forgotten: ",
        () ->
            store.calls.callAside(
                Duration.ofMinutes(5),
                () -> {
                  if (isFamily) {
                    store.tables.members().deleteAll(name);
                  }
                  store.tables.delete(Stream.concat(Stream.of(id), newNamesOf(known, id)).toList());
                  return true;
                }));
    names.read();
    return true;
  }

  /**
   * Writes the challenge of a node that has the job switched off, which any worker that has it
   * answers.
   */
  private boolean isWantedElsewhere(RowWithoutRuns copy) {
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
                              store.calls.callWithPriority(
                                  store.members.timeout(),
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
