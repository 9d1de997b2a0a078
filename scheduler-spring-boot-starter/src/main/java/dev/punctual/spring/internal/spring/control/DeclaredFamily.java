package dev.punctual.spring.internal.spring.control;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Members;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** A family whose members are stored if it is durable, and else are kept in this process. */
final class DeclaredFamily implements JobFamily {
  private final String name;
  private final Consumer<String> task;
  private final JobCatalog catalog;
  private final ManagedScheduler scheduler;
  private final JobListeners listeners;
  private final Members members;

  DeclaredFamily(
      String name,
      Consumer<String> task,
      JobCatalog catalog,
      Schedulers schedulers,
      JobListeners listeners) {
    this.name = name;
    this.task = task;
    this.catalog = catalog;
    this.scheduler = schedulers.getDefault();
    this.listeners = listeners;
    StoredFamily stored = catalog.storeMembers(name, task, scheduler::target);
    this.members =
        stored != null
            ? stored
            : new LocalMembers(name, catalog, this::start, scheduler.bean()::getClock);
  }

  private Future<?> start(String key, Timetable schedule) {
    return catalog.addMember(name, key, schedule, () -> task.accept(key), scheduler.target());
  }

  @Override
  public void put(String key, JobSchedule schedule) {
    members.put(
        JobNames.checkedKey(key),
        catalog.timetableOf(name, requireNonNull(schedule, "schedule"), scheduler.target()),
        () -> listeners.changed(name + ":" + key, "put", null));
  }

  @Override
  public void remove(String key) {
    members.remove(
        JobNames.checkedKey(key), () -> listeners.changed(name + ":" + key, "remove", null));
  }

  @Override
  public Set<String> keys() {
    return Collections.unmodifiableSet(new TreeSet<>(members.keys()));
  }
}
