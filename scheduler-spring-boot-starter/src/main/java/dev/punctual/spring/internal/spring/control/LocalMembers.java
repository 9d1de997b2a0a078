package dev.punctual.spring.internal.spring.control;

import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.Members;
import dev.punctual.spring.internal.run.runner.RepeatingFuture;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import java.time.Clock;
import java.time.Instant;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** The members of a family that is kept in this process. The monitor guards all state. */
final class LocalMembers implements Members {
  /** Beyond so many, the oldest finished one-off is forgotten sooner than a database would. */
  private static final int MOST_REMEMBERED = 100_000;

  private record Member(Future<?> future, Timetable schedule) {}

  private record Finished(Timetable schedule, Instant rememberedUntil) {}

  private final String family;
  private final JobCatalog catalog;
  private final BiFunction<String, Timetable, Future<?>> starter;
  private final Supplier<Clock> clock;
  private final Map<String, Member> byKey = new HashMap<>();

  /** The one-offs that have run, by their keys, the oldest first. */
  private final Map<String, Finished> finished = new LinkedHashMap<>();

  LocalMembers(
      String family,
      JobCatalog catalog,
      BiFunction<String, Timetable, Future<?>> starter,
      Supplier<Clock> clock) {
    this.family = family;
    this.catalog = catalog;
    this.starter = starter;
    this.clock = clock;
  }

  @Override
  public void put(String key, Timetable schedule, Runnable whenDone) {
    put(key, schedule);
    whenDone.run();
  }

  private synchronized void put(String key, Timetable schedule) {
    forgetOldOneOffs();
    Member known = byKey.get(key);
    Finished earlier = finished.get(key);
    if (known != null
        ? known.schedule().isSameAs(schedule)
        : earlier != null && earlier.schedule().isSameAs(schedule)) {
      return;
    }
    if (known != null && reconfigure(key, schedule)) {
      byKey.put(key, new Member(known.future(), schedule));
      return;
    }
    remove(key);
    finished.remove(key);
    Future<?> future = starter.apply(key, schedule);
    byKey.put(key, new Member(future, schedule));
    if (future instanceof RepeatingFuture series) {
      series.whenDone(() -> ended(key, series));
    }
  }

  /** Returns false if the member is a one-off that has just finished. */
  private boolean reconfigure(String key, Timetable schedule) {
    Job job;
    try {
      job = catalog.find(family + ":" + key);
    } catch (NoSuchElementException justFinished) {
      return false;
    }
    return job.isOff()
        || job.store()
            .command(new Event.Configure(schedule, schedule.firstWhenSetAt(clock.get().instant())));
  }

  private synchronized void ended(String key, Future<?> future) {
    Member member = byKey.get(key);
    if (member != null && member.future() == future && !future.isCancelled()) {
      byKey.remove(key);
      finished.put(
          key,
          new Finished(
              member.schedule(),
              OneOffTimetable.rememberedUntil(clock.get().instant(), catalog.settingsOf(family))));
      forgetOldOneOffs();
    }
  }

  private void forgetOldOneOffs() {
    Iterator<Finished> oldestFirst = finished.values().iterator();
    while (oldestFirst.hasNext()
        && (oldestFirst.next().rememberedUntil().isBefore(clock.get().instant())
            || finished.size() > MOST_REMEMBERED)) {
      oldestFirst.remove();
    }
  }

  @Override
  public void remove(String key, Runnable whenDone) {
    remove(key);
    whenDone.run();
  }

  private synchronized void remove(String key) {
    Optional.ofNullable(byKey.remove(key)).ifPresent(member -> member.future().cancel(false));
  }

  @Override
  public synchronized Set<String> keys() {
    return Set.copyOf(byKey.keySet());
  }
}
