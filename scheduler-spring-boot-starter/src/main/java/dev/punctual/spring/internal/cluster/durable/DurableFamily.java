package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The row of a family, which says whether it is paused. Each change to a member's row brings that
 * in line first, and so does each node that has the member. A pause therefore reaches members that
 * are added later, or that only another node has.
 */
final class DurableFamily extends RowWithoutRuns implements Cluster.Family {
  private final Function<JobName, String> ids;
  private volatile @Nullable StoredMembers stored;

  /** The revision that the members have been told of. */
  private final AtomicLong told = new AtomicLong();

  /**
   * Creates the copy, which the caller adds to its store.
   *
   * @param ids gives the id of the row for a name
   */
  DurableFamily(RowCopies store, String name, JobSettings settings, Function<JobName, String> ids) {
    super(store, idOf(name, ids), new JobName(name, name, name), settings, JobRow.Role.FAMILY);
    this.ids = ids;
  }

  /** No job's name has a blank, so no job has this row. */
  static String idOf(String name, Function<JobName, String> ids) {
    return ids.apply(new JobName(name, "family " + name, null));
  }

  /** A node that is about to forget the family asks first whether any other has it. */
  @Override
  boolean needsRepair(JobRow known) {
    return known.challenge().challenger() != null;
  }

  @Override
  void repairInBackground(JobRow known) {
    if (needsRepair(known)) {
      writeInBackground(false, (edit, run) -> edit.challenge = JobRow.Challenge.NONE);
    }
  }

  /** Returns what each member must follow, or null until that is known. */
  Event.@Nullable PauseFamily pause() {
    JobRow known = row();
    return known == null ? null : new Event.PauseFamily(known.state().paused(), known.revision());
  }

  /** Returns null unless the members are stored. */
  @Nullable StoredMembers stored() {
    return stored;
  }

  @Override
  void changed() {
    super.changed();
    JobRow known = row();
    if (known != null && told.getAndSet(known.revision()) != known.revision()) {
      members().forEach(RowCopy::changed);
    }
  }

  private Stream<RowCopy> members() {
    return store.all().stream()
        .filter(copy -> copy != this && name.shown().equals(copy.name.family()));
  }

  @Override
  public boolean isPaused() {
    JobRow known = row();
    return known != null && known.state().paused();
  }

  /**
   * It returns once the members that this node has are in line, so that none starts a run after a
   * pause.
   */
  @Override
  public void setPaused(boolean paused) {
    Commands commands = new Commands(this);
    commands.apply(paused ? Event.PAUSE : Event.RESUME);
    commands.await(
        "the change may not have reached every member yet",
        () ->
            CompletableFuture.allOf(
                members()
                    .filter(member -> member.row() != null && member.storeError() == null)
                    .map(member -> new Commands(member).change((edit, run) -> {}, paused))
                    .toArray(CompletableFuture<?>[]::new)));
  }

  @Override
  public Cluster.Members storeMembers(BiFunction<String, Timetable, Future<?>> starter) {
    StoredMembers members = new StoredMembers(this, ids, starter);
    stored = members;
    try {
      members.load();
    } catch (RuntimeException down) {
      stored = null;
      throw down;
    }
    return members;
  }
}
