package dev.punctual.spring.internal.spring.control;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A family whose members are stored if it is durable, and else are kept in this process. */
final class DeclaredFamily implements JobFamily {
  private final String name;
  private final Consumer<String> task;
  private final JobCatalog catalog;
  private final ManagedScheduler scheduler;
  private final JobListeners listeners;
  private final Cluster.Members members;

  DeclaredFamily(
      String name,
      Consumer<String> task,
      JobCatalog catalog,
      Schedulers schedulers,
      Cluster.@Nullable Family shared,
      JobListeners listeners) {
    this.name = name;
    this.task = task;
    this.catalog = catalog;
    this.scheduler = schedulers.getDefault();
    this.listeners = listeners;
    this.members = shared == null ? new InMemory() : shared.storeMembers(this::start);
  }

  private Future<?> start(String key, Timetable schedule) {
    return catalog.addMember(name, key, schedule, () -> task.accept(key), scheduler.target());
  }

  @Override
  public void put(String key, JobSchedule schedule) {
    members.put(
        JobNames.checkedKey(key),
        catalog.timetableOf(name, requireNonNull(schedule, "schedule"), scheduler.target()));
    listeners.changed(name + ":" + key, "put", null);
  }

  @Override
  public void remove(String key) {
    members.remove(JobNames.checkedKey(key));
    listeners.changed(name + ":" + key, "remove", null);
  }

  @Override
  public Set<String> keys() {
    return Collections.unmodifiableSet(new TreeSet<>(members.keys()));
  }

  private record Member(Future<?> future, Timetable schedule) {}

  /** Its monitor guards the members. */
  private final class InMemory implements Cluster.Members {
    private final Map<String, Member> byKey = new HashMap<>();

    @Override
    public synchronized void put(String key, Timetable schedule) {
      Member known = byKey.get(key);
      if (known != null && !known.schedule().isSameAs(schedule)) {
        Job job = catalog.find(name + ":" + key);
        if (!job.isOff()) {
          job.command(new Event.Configure(schedule, schedule.after(job.clock().instant())));
        }
      }
      byKey.put(key, new Member(known != null ? known.future() : start(key, schedule), schedule));
    }

    @Override
    public synchronized void remove(String key) {
      Optional.ofNullable(byKey.remove(key)).ifPresent(member -> member.future().cancel(false));
    }

    @Override
    public synchronized Set<String> keys() {
      return Set.copyOf(byKey.keySet());
    }
  }
}
