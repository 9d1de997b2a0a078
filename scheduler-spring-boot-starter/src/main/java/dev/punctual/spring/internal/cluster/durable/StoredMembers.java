package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.DAYS;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Gives this node a job for each stored member of one family, and for no other. Rows may be seen
 * late and in any order. One that is out of date can only start a job, which then reads its own row
 * and ends itself.
 */
final class StoredMembers implements Cluster.Members {
  private static final Duration TIME_TO_READ = Duration.ofMinutes(1);

  /** The job needs some schedule in order to show that its row cannot be read. */
  private static final Timetable STAND_IN = IntervalTimetable.rate(0, DAYS.toNanos(1));

  private final RowCopy family;
  private final RowCopies store;
  private final Function<JobName, String> ids;
  private final BiFunction<String, Timetable, Future<?>> starter;

  /** By the members' names. Changed under the monitor. */
  private final Map<String, Future<?>> started = new ConcurrentHashMap<>();

  /** The members whose rows are about to be stored, once for each call. Guarded by the monitor. */
  private final List<String> beingPut = new ArrayList<>();

  StoredMembers(
      RowCopy family,
      Function<JobName, String> ids,
      BiFunction<String, Timetable, Future<?>> starter) {
    this.family = family;
    this.store = family.store;
    this.ids = ids;
    this.starter = starter;
  }

  /** The family's own row is waited for first, since from then on the polls bring each change. */
  void load() {
    Commands commands = new Commands(family);
    commands
        .await(
            "its members cannot be read",
            () -> commands.change((edit, run) -> {}, false).thenCompose(known -> read()))
        .forEach(this::arrived);
  }

  /** Reads the members again, without waiting for that. */
  void reload() {
    Futures.whenDone(
        read(),
        (rows, failure) -> {
          if (failure == null) {
            requireNonNull(rows).forEach(this::arrived);
          } else {
            store.log.warn(
                family.name,
                "The members of family "
                    + family.name.shown()
                    + " could not be read; trying again: "
                    + StoreFailures.describe(failure),
                store.calls.nowNanos());
            store.calls.after(TIME_TO_READ, this::reload);
          }
        });
  }

  private CompletableFuture<List<JobRow>> read() {
    return store.calls.call(TIME_TO_READ, () -> store.tables.membersOf(family.name.shown()));
  }

  private static boolean isMember(@Nullable JobRow row) {
    return row != null && row.role().kind() == JobRow.Kind.STORED;
  }

  /** Starts the job of a row, if that is a member's. */
  void arrived(JobRow row) {
    if (isMember(row)) {
      String name = requireNonNull(row.role().of());
      try {
        start(name, row.unreadable() == null ? row.state().configured() : STAND_IN);
      } catch (RuntimeException refused) {
        store.log.warn(
            family.name,
            "Job " + name + " is stored, but cannot run on this node: " + Failures.rootOf(refused),
            store.calls.nowNanos());
      }
    }
  }

  /** Starts or ends a member's job, as its own copy of its row says. */
  void follow(RowCopy member) {
    JobRow row = member.row();
    String name = member.name.shown();
    if (row == null || isMember(row) == started.containsKey(name)) {
      return;
    }
    synchronized (this) {
      if (!isMember(member.row()) && !beingPut.contains(name)) {
        Optional.ofNullable(started.remove(name)).ifPresent(job -> job.cancel(false));
      }
      // A later row may have come meanwhile, whose thread found the job still there.
      Optional.ofNullable(member.row()).ifPresent(this::arrived);
    }
  }

  private synchronized void start(String name, Timetable schedule) {
    // It is entered first, since on virtual time its row is read within the call.
    if (started.putIfAbsent(name, new CompletableFuture<>()) == null) {
      try {
        Future<?> job = starter.apply(keyOf(name), schedule);
        if (started.replace(name, job) == null) {
          job.cancel(false);
        }
      } catch (RuntimeException refused) {
        started.remove(name);
        throw refused;
      }
    }
  }

  /** The job is started first, and makes a row that is no member's yet if there is none. */
  @Override
  public void put(String key, Timetable schedule) {
    String name = nameOf(key);
    synchronized (this) {
      beingPut.add(name);
    }
    try {
      start(name, schedule);
      new Commands(requireNonNull(copyOf(name), "The scheduler is closing"))
          .apply((edit, run) -> edit.putMember(name, ScheduleText.asStored(schedule)));
    } finally {
      synchronized (this) {
        beingPut.remove(name);
      }
      Optional.ofNullable(copyOf(name)).ifPresent(this::follow);
    }
  }

  @Override
  public void remove(String key) {
    String name = nameOf(key);
    if (copyOf(name) == null) {
      // Another node may have put it since the last poll.
      new Commands(family)
          .await(
              "the member is not removed",
              () ->
                  store.calls.callWithPriority(
                      store.members.timeout(), () -> store.tables.read(List.of(idOf(name)))))
          .forEach(this::arrived);
    }
    RowCopy member = copyOf(name);
    if (member != null) {
      new Commands(member)
          .apply((edit, run) -> edit.role = new JobRow.Role(JobRow.Kind.REMOVED, name));
    }
  }

  @Override
  public synchronized Set<String> keys() {
    return started.keySet().stream()
        .filter(
            name ->
                !beingPut.contains(name)
                    || Optional.ofNullable(copyOf(name))
                        .filter(copy -> isMember(copy.row()))
                        .isPresent())
        .map(StoredMembers::keyOf)
        .collect(Collectors.toSet());
  }

  private @Nullable RowCopy copyOf(String name) {
    return store.get(idOf(name));
  }

  private String idOf(String name) {
    return ids.apply(new JobName(name, name, family.name.shown()));
  }

  private String nameOf(String key) {
    return family.name.shown() + ":" + key;
  }

  private static String keyOf(String name) {
    return name.substring(name.indexOf(':') + 1);
  }
}
