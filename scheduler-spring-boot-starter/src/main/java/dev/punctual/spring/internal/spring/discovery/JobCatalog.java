package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.BeanInstance;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobCode;
import dev.punctual.spring.internal.run.runner.JobGuarantee;
import dev.punctual.spring.internal.run.runner.Listeners;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Transactions;
import dev.punctual.spring.internal.run.store.Kept;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.SkipReason;
import io.micrometer.observation.ObservationRegistry;
import java.time.Clock;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.ErrorHandler;

/**
 * The jobs of one application context. It applies their settings and starts their series.
 *
 * <p>A method's job is found under any spelling of its name, as in properties. A job that is added
 * at run time is found only under its exact name.
 */
public final class JobCatalog implements AopInfrastructureBean {
  /**
   * The scheduler that is to run a job.
   *
   * @param runner its runner
   * @param errorHandler its error handler, if it has one
   */
  public record Target(Runner runner, @Nullable ErrorHandler errorHandler) {}

  private final ScheduledMethods methods;
  private final JobConfiguration configuration;
  private final JobMaker maker;

  // Changed under this object's monitor.

  /** By exact name. */
  private final Map<String, Listed> listed = new ConcurrentHashMap<>();

  /** By {@link JobNames#key}. They outlast their beans, so that a pause holds for the next one. */
  private final Map<String, Job> declared = new ConcurrentHashMap<>();

  /**
   * How many listed members each family has. One that is declared counts itself too, and so stays.
   */
  private final Map<String, Integer> families = new ConcurrentHashMap<>();

  private final Set<String> declaredFamilies = ConcurrentHashMap.newKeySet();

  /** The families whose members are stored. Those members are not listed. */
  private final Map<String, StoredFamily> storedFamilies = new ConcurrentSkipListMap<>();

  /** The latest pause or resume of each family that is kept in this process. */
  private final Map<String, Event.PauseFamily> familyPauses = new ConcurrentHashMap<>();

  /** The pauses and resumes of those families. */
  private final Map<String, Kept<JobChange>> familyChanges = new ConcurrentHashMap<>();

  private final JobOrder order =
      new JobOrder(this::listedJob, listed::keySet, families::containsKey);

  /** The instances whose annotations a schedule from the settings has replaced. */
  private final Set<BeanInstance> replaced = Collections.newSetFromMap(new WeakHashMap<>());

  private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

  /** A job, the zone of its own crons, and the listeners that were told of it. */
  private record Listed(Job job, @Nullable ZoneId zone, List<Listeners> told) {}

  /**
   * Creates an empty catalog.
   *
   * @param cluster is asked only when a job needs it
   * @param transactions is asked only when a job is durable
   */
  public JobCatalog(
      ScheduledMethods methods,
      JobConfiguration configuration,
      Supplier<@Nullable Cluster> cluster,
      Supplier<@Nullable Transactions> transactions) {
    this.methods = methods;
    this.configuration = configuration;
    this.maker = new JobMaker(cluster, transactions, configuration.isWorker(), this::unlistIfIdle);
  }

  /** Observes the runs of jobs that are added at run time. */
  public void observeWith(ObservationRegistry registry) {
    observations = registry;
  }

  /** Returns the jobs that are kept in memory, which the stored members of families are not. */
  public List<Job> all() {
    return listed.values().stream().map(Listed::job).toList();
  }

  /**
   * Adds a stand-in for each stored family, and those of its members that are running or cut off.
   */
  public List<Job> allActive() {
    List<Job> jobs = new ArrayList<>(all());
    for (StoredFamily family : storedFamilies()) {
      jobs.add(family.standIn());
      jobs.addAll(family.active());
    }
    return jobs;
  }

  public Collection<StoredFamily> storedFamilies() {
    return storedFamilies.values();
  }

  public @Nullable StoredFamily storedFamily(String name) {
    return storedFamilies.get(name);
  }

  /** Returns a job, or says which one may have been meant. */
  public Job find(String name) {
    return entryOf(name).job();
  }

  /** Returns the timetable that a job would have with a schedule. */
  public Timetable timetableFor(String name, JobSchedule schedule) {
    Listed entry = entryOf(name);
    ZoneId configured = entry.job().settings().zoneId();
    ZoneId zone = configured != null ? configured : entry.zone();
    return Timetable.of(schedule, zone, 0, entry.job().clock());
  }

  /** Adds a job at run time. */
  public ScheduledFuture<?> add(String name, JobSchedule schedule, Runnable task, Target target) {
    JobName names = new JobName(JobNames.checked(name, "job"), name, null);
    return add(names, timetableOf(name, schedule, target), task, target);
  }

  /** Adds a member to a family. No other name has a colon, so the member's is taken by none. */
  public ScheduledFuture<?> add(
      String family, String key, JobSchedule schedule, Runnable task, Target target) {
    if (declaredFamilies.contains(family)) {
      throw new IllegalArgumentException(
          "The family " + family + " was declared through Jobs.family; put its members there");
    }
    return addMember(family, key, timetableOf(family, schedule, target), task, target);
  }

  /** Adds a member to a family, with a timetable that {@link #timetableOf} has given. */
  public ScheduledFuture<?> addMember(
      String family, String key, Timetable timetable, Runnable task, Target target) {
    String name = JobNames.checked(family, "family") + ":" + JobNames.checkedKey(key);
    return add(new JobName(name, name, family), timetable, task, target);
  }

  /**
   * Returns the timetable that a job or a member of a family would have, under the settings for a
   * name.
   */
  public Timetable timetableOf(String name, JobSchedule schedule, Target target) {
    JobConfiguration.OfJob settings = configuration.ofExactly(name);
    ZoneId zone = schedule instanceof JobSchedule.Cron cron ? cron.zone() : null;
    Clock clock = target.runner().clock();
    Timetable timetable =
        JobMaker.configure(Timetable.of(schedule, zone, 0, clock), settings, zone, clock);
    JobMaker.check(settings, timetable);
    return timetable;
  }

  /** Keeps a name for a family, whether it has members or not. */
  public synchronized void declareFamily(String name) {
    if (methods.isReserved(JobNames.checked(name, "family"))
        || listed.containsKey(name)
        || families.containsKey(name)) {
      throw taken(name);
    }
    families.put(name, 1);
    declaredFamilies.add(name);
  }

  /** Stops a family from being declared if its members could not have what its settings ask for. */
  public void checkFamily(String name) {
    configuration.ofExactly(name).checkForFamily();
    maker.transactionsOf(name, settingsOf(name), () -> JobCode.TASK);
  }

  /**
   * Begins to run the stored members of a family that has been declared. Returns null if they are
   * to be kept in this process.
   *
   * @param task is given the key of the member that is due
   */
  public @Nullable StoredFamily storeMembers(
      String family, Consumer<String> task, Supplier<Target> target) {
    Runner runner = target.get().runner();
    StoredFamily stored =
        maker.storeMembers(
            family,
            configuration.ofExactly(family),
            runner,
            () -> target.get().errorHandler(),
            member ->
                observed(family, () -> task.accept(member.shown().substring(family.length() + 1))));
    if (stored != null) {
      storedFamilies.put(family, stored);
      if (!settingsOf(family).disabled()) {
        runner.listeners().addedStoredFamily(family, stored::troubles);
      }
    }
    return stored;
  }

  /** Returns what the members of a family are guaranteed, until a run of one shows otherwise. */
  public JobGuarantee guaranteeOfFamily(String name) {
    JobSettings settings = settingsOf(name);
    return JobGuarantee.of(
        settings, maker.transactionsOf(name, settings, () -> JobCode.TASK), null, null);
  }

  /** Undoes {@link #declareFamily}, for a family that has no member. */
  public synchronized void dropFamily(String name) {
    families.remove(name);
    declaredFamilies.remove(name);
  }

  public Set<String> families() {
    return Collections.unmodifiableSet(families.keySet());
  }

  public JobSettings settingsOf(String family) {
    return configuration.ofExactly(family).effective();
  }

  /** Pauses or resumes a family that is kept in this process. */
  public void setFamilyPaused(String family, boolean paused, JobChange asked) {
    Event.PauseFamily change;
    List<Job> members;
    synchronized (this) {
      change =
          familyPauses.merge(
              family,
              new Event.PauseFamily(paused, 1, null),
              (last, next) -> new Event.PauseFamily(paused, last.revision() + 1, null));
      noteChangeOfFamily(family, asked);
      members =
          all().stream().filter(job -> family.equals(job.sharedName()) && !job.isOff()).toList();
    }
    members.forEach(member -> member.store().command(change));
  }

  public void noteChangeOfFamily(String family, JobChange change) {
    familyChanges.computeIfAbsent(family, name -> Kept.changes(settingsOf(name))).add(change);
  }

  public List<JobChange> changesOfFamily(String family, int limit) {
    Kept<JobChange> kept = familyChanges.get(family);
    return kept == null ? List.of() : kept.list(any -> true, limit);
  }

  /**
   * Stops start-up if a job comes after one that does not exist.
   *
   * @param hasIdleBean tells whether a name is that of a method whose bean is mocked, or not yet
   *     made
   */
  public synchronized void requireKnownPrerequisites(Predicate<String> hasIdleBean) {
    order.requireAllKnown(
        name ->
            methods.names().stream().map(JobNames::key).anyMatch(JobNames.key(name)::equals)
                || hasIdleBean.test(name));
  }

  public boolean isFamilyPaused(String family) {
    return Optional.ofNullable(familyPauses.get(family))
        .filter(Event.PauseFamily::paused)
        .isPresent();
  }

  private ScheduledFuture<?> add(JobName names, Timetable timetable, Runnable task, Target target) {
    String name = names.shown();
    ZoneId zone = timetable instanceof CronTimetable cron ? cron.namedZone() : null;
    Job fresh =
        maker.make(
            names,
            configuration.ofExactly(names.shared()),
            () -> JobCode.TASK,
            1,
            timetable,
            target.runner().clock());
    synchronized (this) {
      Listed earlier = listed.get(name);
      if (earlier != null && earlier.job().hasSeries()) {
        throw taken(name);
      }
      if (methods.isReserved(names.shared())
          || (names.family() == null
              ? families.containsKey(name)
              : listed.containsKey(names.family()))) {
        throw taken(names.shared());
      }
      Job job = earlier == null ? fresh : earlier.job();
      if (earlier != null) {
        job.renew();
      }
      ScheduledFuture<?> series =
          start(
              job,
              zone,
              new BeanInstance(SkipReason.DECLINED),
              observed(names.shared(), task),
              timetable,
              target);
      if (series != null) {
        return series;
      }
      TaskFuture<?> idle = target.runner().idleFuture();
      idle.whenDone(() -> unlistIfIdle(job));
      return idle;
    }
  }

  private static IllegalArgumentException taken(String name) {
    return new IllegalArgumentException(
        "There is already a job named " + name + "; choose another name, or reschedule it");
  }

  /** Starts the series of one annotation. */
  ScheduledFuture<?> declare(Declaration declaration, Target target, Runnable task, Timetable own) {
    JobName names = methods.fixNames(declaration.method);
    return configuration.blamingAnnotation(
        names.shown(),
        declaration.method.settings,
        () -> declare(names, declaration, target, task, own));
  }

  private ScheduledFuture<?> declare(
      JobName names, Declaration declaration, Target target, Runnable task, Timetable own) {
    ScheduledMethod method = declaration.method;
    JobConfiguration.OfJob settings = settingsOf(method);
    ZoneId zone = methods.zoneOf(method);
    // A run at start-up, beside a schedule, is not what a setting means to replace.
    boolean stays = own.isOneTime() && methods.repeats(method);
    boolean replaces = settings.effective().schedule() != null && !stays;
    Timetable timetable =
        stays ? own : JobMaker.configure(own, settings, zone, target.runner().clock());
    if (!replaces && settings.effective().clustered() && !settings.effective().disabled()) {
      methods.refuseRandomSchedule(names.shown(), declaration.annotation);
    }
    if (replaces || method.annotations.size() == 1) {
      JobMaker.check(settings, timetable);
    }
    Job fresh =
        maker.make(
            names,
            settings,
            () -> Interceptors.codeOf(declaration.bean, method.method),
            methods.countSchedules(method, settings.effective().schedule() != null),
            timetable,
            target.runner().clock());
    ScheduledFuture<?> series = null;
    synchronized (this) {
      Job job = declared.computeIfAbsent(JobNames.key(names.shown()), key -> fresh);
      Listed namesake = listed.get(job.name());
      if ((namesake != null && namesake.job() != job) || families.containsKey(job.name())) {
        throw new IllegalStateException(
            "The method "
                + job.name()
                + " has the name of a job that was added through Jobs.schedule; give that one another");
      }
      if (!replaces || replaced.add(declaration.instance)) {
        series = start(job, zone, declaration.instance, task, timetable, target);
      }
    }
    if (series != null) {
      return series;
    }
    ScheduledFuture<?> never = target.runner().idleFuture();
    never.cancel(false);
    return never;
  }

  /** Tells whether a name under {@code punctual.jobs} is, in any spelling, that of some job. */
  boolean knows(String typed) {
    return Stream.of(methods.names(), listed.keySet(), families.keySet())
        .flatMap(Collection::stream)
        .map(JobNames::key)
        .anyMatch(JobNames.key(typed)::equals);
  }

  @Nullable ZoneId zoneOf(Scheduled annotation) {
    return methods.zoneOf(annotation);
  }

  /** Stops start-up if a method that loses its settings would then run where it must not. */
  void refuseAsUnnamed(ScheduledMethod method) {
    JobSettings settings = settingsOf(method).effective();
    if (settings.clustered() || settings.disabled()) {
      throw new SetUpException(
          "Job "
              + nameOf(method)
              + " is "
              + (settings.disabled() ? "disabled" : settings.clusterSwitch())
              + ", but a wrapper of its scheduler has replaced its trigger, so it would run on every node. Pass the trigger on as it is");
    }
  }

  JobConfiguration configuration() {
    return configuration;
  }

  String nameOf(ScheduledMethod method) {
    return methods.namesOf(method).shown();
  }

  boolean isClustered(ScheduledMethod method) {
    return settingsOf(method).effective().clustered();
  }

  JobConfiguration.OfJob settingsOf(ScheduledMethod method) {
    return configuration.of(nameOf(method), method.settings);
  }

  /** Lists a job, and starts a series unless it is disabled. The caller holds the monitor. */
  private @Nullable ScheduledFuture<?> start(
      Job job,
      @Nullable ZoneId zone,
      BeanInstance instance,
      Runnable task,
      Timetable timetable,
      Target target) {
    Runner runner = target.runner();
    Listed earlier = listed.get(job.name());
    Stream<Listeners> told =
        Stream.concat(
            earlier == null ? Stream.empty() : earlier.told().stream(),
            Stream.of(runner.listeners()));
    Listed entry = new Listed(job, zone, List.of(told.distinct().toArray(Listeners[]::new)));
    job.describe(runner.name(), timetable, instance.whenDeclined);
    listed.put(job.name(), entry);
    if (earlier == null) {
      countMember(job, 1);
    }
    try {
      order.add(job);
    } catch (SetUpException refused) {
      unlistIfIdle(job);
      throw refused;
    }
    if (job.isOff()) {
      return null;
    }
    if (families.containsKey(job.sharedName())) {
      Optional.ofNullable(familyPauses.get(job.sharedName())).ifPresent(job.store()::command);
    }
    runner.listeners().added(job);
    try {
      ScheduledFuture<?> series =
          runner.start(job, instance, task, timetable, target.errorHandler());
      job.wakeFollowers();
      return series;
    } catch (RuntimeException rejected) {
      unlistIfIdle(job);
      throw rejected;
    }
  }

  /** A job stays for as long as it runs, so that one that takes its name waits for that run. */
  private synchronized void unlistIfIdle(Job job) {
    Listed entry = listed.get(job.name());
    if (entry != null && entry.job() == job && job.isIdle()) {
      listed.remove(job.name());
      order.remove(job);
      countMember(job, -1);
      job.store().close();
      entry.told().forEach(listeners -> listeners.removed(job));
    }
  }

  private void countMember(Job job, int change) {
    if (!job.sharedName().equals(job.name())) {
      families.merge(job.sharedName(), change, (had, more) -> had + more == 0 ? null : had + more);
    }
  }

  private Runnable observed(String name, Runnable task) {
    return () -> {
      Run run = Run.current();
      if (run != null) {
        new ObservedCall(task, ObservedCall.RUN, name, observations)
            .makeFor(run, () -> run.work.callMethod(task));
      } else if (settingsOf(name).clustered()) {
        throw Refusals.outsideRun(name);
      } else {
        task.run();
      }
    };
  }

  private @Nullable Job listedJob(String name) {
    Listed entry = listedEntry(name);
    return entry == null ? null : entry.job();
  }

  private @Nullable Listed listedEntry(String name) {
    Listed entry = listed.get(name);
    Job method = entry != null || name.contains(":") ? null : declared.get(JobNames.key(name));
    return method == null ? entry : listed.get(method.name());
  }

  private Listed entryOf(String name) {
    Listed entry = listedEntry(name);
    int colon = name.indexOf(':');
    StoredFamily stored = colon < 0 ? null : storedFamilies.get(name.substring(0, colon));
    if (stored != null) {
      String key = name.substring(colon + 1);
      Job member = JobNames.isKey(key) ? stored.find(key) : null;
      if (member == null) {
        throw new NoSuchElementException(
            "There is no job named "
                + JobNames.quote(name)
                + ". A member that is put in a transaction is there once that has committed");
      }
      return new Listed(member, member.namedZone(), List.of());
    }
    if (entry == null && families.containsKey(name)) {
      throw new NoSuchElementException(
          name + " is a family, and no job. Name one of its members, as in " + name + ":<key>");
    }
    if (entry == null) {
      throw new NoSuchElementException(
          "There is no job named "
              + JobNames.quote(name)
              + JobNames.nearest(name, listed.keySet())
                  .map("; the nearest is "::concat)
                  .orElse(""));
    }
    return entry;
  }
}
