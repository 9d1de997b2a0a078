package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.punctual.Scheduler;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Seeds;
import dev.punctual.spring.testing.Settings;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.slf4j.LoggerFactory;
import org.springframework.util.Assert;

/**
 * Three to five nodes run the real code on one thread, from a seed. For some minutes their calls
 * fail, and they die, freeze, are deployed and take commands. Then the storm ends, and the books
 * must balance.
 */
@SuppressWarnings("FutureReturnValueIgnored")
class SimulationTest {
  private static final int STORM_SECONDS = 240;
  private static final int CHUNKS = 3;
  private static final ChangeNote NOTE = new ChangeNote("any", "ada", "");

  @Test
  @Timeout(2_400) // CI runs 10,000 seeds at the lowest priority.
  void everySlotEndsAsOneCommitOrInAGap() {
    Map<String, Integer> seen = new TreeMap<>();
    Logger root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    Level usual = root.getLevel();
    root.setLevel(Level.OFF);
    try {
      Seeds.each(300, seed -> new World(seed, seen).play());
    } finally {
      root.setLevel(usual);
    }
    System.out.println("The simulation saw " + seen);
    if (Long.getLong("seed") == null) {
      assertThat(seen)
          .containsKeys(
              "commit",
              "fenced",
              "NodeLost",
              "death after a commit",
              "pause that held",
              "repair",
              "new schedule",
              "run under a limit",
              "run under a limit in the storm",
              "run with a fixed delay",
              "stored member",
              "pause of a family that held",
              "one-off",
              "one-off that was rolled back",
              "one-off in a gap",
              "one-off that was removed",
              "run after another",
              "run that was blocked",
              "slot that stays blocked",
              "run from a checkpoint",
              "checkpoint that was fenced");
    }
  }

  private static final class World {
    private final Map<String, Integer> seen;
    private final Random random;
    private final VirtualTime time = Apps.midnight();
    private final Scheduler fate = Scheduler.builder().timeSource(time).build();
    private final MemoryTables database = new MemoryTables(time.clock());
    private final List<SimulatedNode> nodes = new ArrayList<>();
    private final List<KnownJob> jobs = new ArrayList<>();
    private final Map<String, KnownJob> oneOffs = new TreeMap<>();
    private final JobSettings ofOneOffs;
    private final List<String> violations = new ArrayList<>();
    private boolean stormy = true;

    /** How many runs of all jobs may be in progress at once; 0 for any number. */
    private final int places;

    /**
     * A run that begins during another is called from within that one, so they end in reverse
     * order.
     */
    private final Deque<Start> inProgress = new ArrayDeque<>();

    private record Start(SimulatedNode node, Instant time) {}

    /** How many nodes had been launched when a release with other schedules came out. */
    private int oldNodes = Integer.MAX_VALUE;

    /** What the world knows of one job. */
    private final class KnownJob {
      /** Null unless it is a stored member. */
      final String family;

      final String id;
      final int period = Seeds.oneOf(random, 15, 30);
      JobSettings settings = Settings.drawn(random, true);
      final boolean hasChunks = random.nextInt(3) == 0;
      final boolean isFixedDelay = random.nextInt(5) == 0;
      final Set<Instant> begun = new TreeSet<>();
      final Set<Instant> askedFor = new HashSet<>();
      final List<JobRun> commits = new ArrayList<>();

      /**
       * The gaps of a fixed delay that a repair may have split, at times that are only evenly
       * spaced.
       */
      final List<Gap> split = new ArrayList<>();

      /** The job that it comes after, if any. */
      KnownJob first;

      int commands;
      int unanswered;
      boolean surelyPaused;
      boolean surelyPausedWithFamily;
      int unansweredOfFamily;
      int commandsOfFamily;

      // What is known of a one-off.
      Instant time;
      boolean surelyPut;
      boolean rolledBack;
      boolean mayBeRemoved;
      boolean surelyRemoved;

      KnownJob(String family, String key) {
        this.family = family;
        this.id = family == null ? key : family + ":" + key;
      }

      /** The new release has every other slot of the old. */
      int lastPeriod() {
        return oldNodes == Integer.MAX_VALUE || family != null ? period : 2 * period;
      }

      Timetable schedule() {
        return isFixedDelay
            ? IntervalTimetable.delay(0, SECONDS.toNanos(lastPeriod()))
            : CronTimetable.of(
                lastPeriod() == 60 ? "0 * * * * *" : "*/" + lastPeriod() + " * * * * *",
                ZoneOffset.UTC);
      }
    }

    World(long seed, Map<String, Integer> seen) {
      this.random = new Random(seed * 0x9E3779B97F4A7C15L);
      this.seen = seen;
      this.places = Seeds.oneOf(random, 0, 0, 0, 0, 1, 1, 2);
      this.ofOneOffs = Settings.drawn(random, true);
    }

    private Instant now() {
      return time.clock().instant();
    }

    private void saw(String event) {
      seen.merge(event, 1, Integer::sum);
    }

    private void after(long millis, Runnable action) {
      fate.execute(
          () ->
              fate.schedule(
                  () -> {
                    try {
                      action.run();
                    } catch (RuntimeException failure) {
                      violations.add(failure.toString());
                    }
                  },
                  millis,
                  MILLISECONDS));
    }

    void play() {
      for (int job = random.nextInt(3); job >= 0; job--) {
        jobs.add(
            random.nextInt(3) == 0
                ? new KnownJob("family" + job, "only")
                : new KnownJob(null, "job" + job));
      }
      for (int i = 1; i < jobs.size(); i++) {
        KnownJob first = jobs.get(i - 1);
        KnownJob job = jobs.get(i);
        if (first.family == null
            && job.family == null
            && !first.isFixedDelay
            && random.nextInt(3) > 0) {
          job.first = first;
          job.settings = Settings.of("after", first.id).over(job.settings);
        }
      }
      for (int node = 3 + random.nextInt(3); node > 0; node--) {
        launch();
      }
      jobs.stream().filter(job -> job.family != null).forEach(this::putUntilStored);
      for (int burst = random.nextInt(3); burst > 0; burst--) {
        after(random.nextInt(STORM_SECONDS * 1_000), this::putOneOffs);
      }
      for (int event = 0; event < 14; event++) {
        after(5_000 + random.nextInt((STORM_SECONDS - 5) * 1_000), this::strike);
      }
      after(
          STORM_SECONDS * 1_000L,
          () -> {
            stormy = false;
            nodes.forEach(node -> node.stormy = false);
            nodes.stream()
                .limit(oldNodes < Integer.MAX_VALUE ? oldNodes : 0)
                .filter(node -> !node.dead && !node.closing)
                .toList()
                .forEach(this::deploy);
          });
      time.advance(Duration.between(now(), Node.at(STORM_SECONDS + 100)));
      jobs.forEach(job -> command(nodes.get(nodes.size() - 1), job, Event.RESUME));
      jobs.stream()
          .filter(job -> job.family != null)
          .forEach(job -> turnFamily(nodes.get(nodes.size() - 1), job, false));
      time.advance(Duration.ofSeconds(134));
      Thread.interrupted();
      assertThat(violations).isEmpty();
      jobs.forEach(this::balance);
      oneOffs.values().forEach(this::balanceOneOff);
      for (SimulatedNode node : nodes) {
        assertThat(node.store.wentBackAt()).as("a false alarm").isNull();
        if (!node.dead) {
          assertThat(node.families.get("once").due.held()).isEmpty();
        }
      }
    }

    private void launch() {
      SimulatedNode node = new SimulatedNode("node" + nodes.size(), time, database, random);
      node.stormy = stormy;
      nodes.add(node);
      for (KnownJob job : jobs) {
        if (job.family == null) {
          node.add(job.id, job.settings, job.schedule(), places, () -> runInTurn(node, job));
        } else {
          node.addFamily(job.family, job.settings, places, name -> runInTurn(node, job));
        }
      }
      jobs.stream()
          .filter(job -> job.first != null)
          .forEach(job -> node.jobs.get(job.id).comeAfter(node.jobs.get(job.first.id)));
      node.addFamily("once", ofOneOffs, places, name -> runInTurn(node, oneOffs.get(name)));
      node.store.ready();
    }

    private SimulatedNode anyNode() {
      return nodes.get(random.nextInt(nodes.size()));
    }

    /**
     * An application gets its family only once that has read its row, and so the database's time.
     */
    private static boolean canReach(SimulatedNode node, KnownJob job) {
      return job.family == null || node.family(job.family).row() != null;
    }

    private CompletableFuture<?> change(KnownJob job, Consumer<Edit> change) {
      SimulatedNode node = anyNode();
      return !canReach(node, job)
          ? new CompletableFuture<>()
          : node.families
              .get(job.family)
              .changeSoon(job.id.substring(job.family.length() + 1), change);
    }

    private void putUntilStored(KnownJob job) {
      if (database.read(List.of(job.id)).isEmpty()) {
        change(job, edit -> edit.putMember(job.id, job.schedule()));
        after(1_000, () -> putUntilStored(job));
      }
    }

    /** Each is put twice, as after a timeout. Some are rolled back, and some removed. */
    private void putOneOffs() {
      for (int count = random.nextInt(10); count >= 0; count--) {
        KnownJob job = new KnownJob("once", "order" + oneOffs.size());
        oneOffs.put(job.id, job);
        job.time =
            now()
                .plusMillis(Seeds.oneOf(random, -5_000, 0, 3_000, 20_000))
                .truncatedTo(ChronoUnit.MILLIS);
        job.rolledBack = random.nextInt(5) == 0;
        database.rollsBack.addAll(job.rolledBack ? List.of(job.id) : List.of());
        Runnable put =
            () ->
                change(job, edit -> edit.putMember(job.id, new OneOffTimetable(job.time)))
                    .thenRun(() -> job.surelyPut = true);
        put.run();
        if (random.nextInt(5) > 0) {
          after(random.nextInt(30_000), put);
        } else {
          after(
              random.nextInt(30_000),
              () -> {
                boolean wasPut = job.surelyPut;
                job.mayBeRemoved = true;
                change(job, Edit::removeMember)
                    .thenRun(
                        () ->
                            after(
                                Membership.FRESHNESS.toMillis(), () -> job.surelyRemoved = wasPut));
              });
        }
      }
    }

    private void turnFamily(SimulatedNode node, KnownJob job, boolean paused) {
      int number = ++job.commandsOfFamily;
      boolean alone = job.unansweredOfFamily++ == 0;
      job.surelyPausedWithFamily &= paused;
      node.family(job.family)
          .send(paused, NOTE)
          .thenRun(
              () -> {
                job.unansweredOfFamily--;
                if (paused && alone && number == job.commandsOfFamily) {
                  job.surelyPausedWithFamily = true;
                  saw("pause of a family that held");
                }
              });
    }

    private void replace(SimulatedNode node) {
      if (!node.dead) {
        node.kill();
        after(random.nextInt(20_000), this::launch);
      }
    }

    private void strike() {
      List<SimulatedNode> up =
          nodes.stream().filter(node -> !node.dead && !node.closing && !node.isFrozen()).toList();
      if (up.isEmpty()) {
        return;
      }
      SimulatedNode node = up.get(random.nextInt(up.size()));
      KnownJob job = jobs.get(random.nextInt(jobs.size()));
      int kind = random.nextInt(9);
      switch (kind == 6 && job.family == null ? 7 : kind) {
        case 5 -> backfill(node, job);
        case 6 -> turnFamily(node, job, random.nextBoolean());
        case 0 -> replace(node);
        case 1 -> freeze(node);
        case 2 -> node.cutOffUntil = now().plusMillis(random.nextInt(60_000));
        case 3 -> {
          Instant end = now().plusMillis(random.nextInt(60_000));
          nodes.forEach(each -> each.cutOffUntil = end);
        }
        case 4 -> {
          oldNodes = random.nextInt(5) == 0 ? Math.min(oldNodes, nodes.size()) : oldNodes;
          deploy(node);
        }
        default ->
            command(
                node,
                job,
                Seeds.oneOf(random, Event.PAUSE, Event.RESUME, Event.REQUEST, Event.STOP));
      }
    }

    private void deploy(SimulatedNode node) {
      node.close();
      after(3_000, node.store::leave);
      after(5_000, () -> replace(node));
    }

    /** Two nodes ask for the same slots, the second when they may well have been repaired. */
    private void backfill(SimulatedNode node, KnownJob job) {
      for (JobRow row : database.read(List.of(job.id))) {
        List<Instant> slots = row.state().gaps().stream().map(Gap::first).toList();
        job.askedFor.addAll(slots);
        node.commandsOf(row).repair(slots, NOTE);
        after(random.nextInt(30_000), () -> anyNode().commandsOf(row).repair(slots, NOTE));
      }
    }

    /** A run counts toward the limit unless its node's lease may have lapsed since it began. */
    private void runInTurn(SimulatedNode node, KnownJob job) {
      if (places > 0) {
        saw(stormy ? "run under a limit in the storm" : "run under a limit");
        inProgress.add(new Start(node, now()));
        if (inProgress.stream().filter(this::hasKeptLease).count() > places) {
          violations.add(
              "Over "
                  + places
                  + " runs overlap: "
                  + inProgress.stream()
                      .map(run -> run.node().name + " since " + run.time())
                      .toList()
                  + ", with "
                  + database.listNodes(List.of()));
        }
      }
      try {
        run(node, job);
      } finally {
        inProgress.pollLast();
      }
    }

    /** A lease lasts 30 s, and is renewed after a quarter of that. */
    private boolean hasKeptLease(Start run) {
      return !run.node().closing && run.time().plusSeconds(15).isAfter(now());
    }

    private void freeze(SimulatedNode node) {
      node.freeze();
      after(random.nextInt(80_000), node::thaw);
    }

    private void command(SimulatedNode node, KnownJob job, Event event) {
      List<JobRow> rows = database.read(List.of(job.id));
      if (rows.isEmpty() || !canReach(node, job)) {
        return;
      }
      int number = ++job.commands;
      boolean alone = job.unanswered++ == 0;
      job.surelyPaused &= event != Event.RESUME;
      // A command that fails may yet take effect, and so stays unanswered.
      node.commandsOf(rows.get(0))
          .send(event, NOTE)
          .thenRun(
              () -> {
                job.unanswered--;
                if (event == Event.PAUSE && alone && number == job.commands) {
                  job.surelyPaused = true;
                  saw("pause that held");
                }
              });
    }

    /** The body of a transactional job, whose work is its entry in the books. */
    private void run(SimulatedNode node, KnownJob job) {
      Run run = Run.current();
      JobRun identity = run.work.identity;
      if (now().plusMillis(2).isBefore(identity.slot())) {
        violations.add(identity + " began at " + now());
      }
      if (!identity.onRequest()) {
        job.begun.add(identity.slot());
      }
      if (job.first != null && !identity.onRequest()) {
        checkOrder(job, identity);
      }
      if (job.rolledBack || job.surelyRemoved) {
        violations.add(identity + " began though it is no member, at " + now());
      }
      if ((job.surelyPaused || job.surelyPausedWithFamily)
          && !identity.onRequest()
          && !job.askedFor.contains(identity.slot())) {
        violations.add(identity + " began in a pause, at " + now());
      }
      noteSplit(job, identity);
      if (stormy && random.nextInt(20) == 0) {
        freeze(node);
      }
      time.advance(
          Duration.ofMillis(random.nextInt(stormy && random.nextInt(8) == 0 ? 45_000 : 500)));
      while (node.isFrozen()) {
        time.advance(Duration.ofSeconds(1));
      }
      Assert.state(!node.dead && !(stormy && random.nextInt(6) == 0), "It fails");
      if (job.hasChunks) {
        commitChunks(node, job, identity);
      }

      noteSplit(job, identity);
      boolean held;
      try {
        held = run.fence().hold(database, run.asIfEndedNow(null)) == RunFence.Hold.HELD;
      } catch (IllegalStateException lost) {
        // Either the call or only its answer was lost. The work went with the success.
        if (isStoredAsSuccess(job, identity, run.asIfEndedNow(null).start())) {
          job.commits.add(identity);
        }
        throw lost;
      }
      saw(held ? "commit" : "fenced");
      Assert.state(held, "It has been taken over");
      job.commits.add(identity);

      if (job.askedFor.contains(identity.slot())) {
        saw("repair");
      }
      if (stormy && random.nextInt(25) == 0) {
        saw("death after a commit");
        replace(node);
      }
    }

    /**
     * Tells whether the slot that one of a job's comes after has succeeded, if there is any such.
     */
    private boolean isFree(KnownJob job, Instant slot) {
      Instant since = database.read(List.of(job.first.id)).get(0).state().since();
      // In a deploy, the latest slot may be one of the old schedule or of the new.
      return IntStream.of(job.first.period, job.first.lastPeriod())
          .mapToObj(period -> Instant.ofEpochSecond(slot.getEpochSecond() / period * period))
          .anyMatch(
              needed ->
                  !needed.isAfter(since)
                      || job.first.commits.stream()
                          .anyMatch(run -> !run.onRequest() && run.slot().equals(needed)));
    }

    /** A repair splits the gap of a fixed delay whether it succeeds or fails. */
    private void noteSplit(KnownJob job, JobRun identity) {
      if (job.isFixedDelay && job.askedFor.contains(identity.slot())) {
        database.read(List.of(job.id)).get(0).state().gaps().stream()
            .filter(gap -> gap.slots() > 2 && spans(gap, identity.slot()))
            .forEach(job.split::add);
      }
    }

    private void checkOrder(KnownJob job, JobRun identity) {
      saw("run after another");
      if (!isFree(job, identity.slot())) {
        violations.add(
            identity
                + " began before the slot that it comes after, at "
                + now()
                + " in "
                + database.read(List.of(job.first.id)));
      }
      if (database.read(List.of(job.id)).get(0).state().gaps().stream()
          .anyMatch(gap -> gap.reason() == Gap.Reason.BLOCKED && spans(gap, identity.slot()))) {
        saw("run that was blocked");
        job.askedFor.add(identity.slot());
      }
    }

    private static Attempt attemptOf(JobRun run) {
      return Attempt.first(
          run.slot(), run.onRequest() ? Attempt.Origin.REQUEST : Attempt.Origin.SCHEDULE);
    }

    /** The work of a chunk is the commit of its checkpoint. */
    private void commitChunks(SimulatedNode node, KnownJob job, JobRun identity) {
      CheckpointStore store = node.checkpointsOf(job.id, attemptOf(identity));
      String last = database.checkpoints().peek(job.id, attemptOf(identity).checkpointKey());
      if (last != null) {
        saw("run from a checkpoint");
      }
      for (int chunk = last == null ? 1 : Integer.parseInt(last) + 1; chunk <= CHUNKS; chunk++) {
        String position = Integer.toString(chunk);
        try {
          store.joinTransaction(sink -> sink.write(position, true));
        } catch (IllegalStateException refused) {
          saw(
              refused.getMessage().contains("taken its run over")
                  ? "checkpoint that was fenced"
                  : "checkpoint in doubt");
          throw refused;
        }
        if (stormy && random.nextInt(40) == 0) {
          replace(node);
        }
        Assert.state(!node.dead, "It has died");
      }
    }

    private void balanceChunks(KnownJob job) {
      assertThat(database.committedCheckpoints).doesNotHaveDuplicates();
      // No node ends the run of a removed member whose node has died. Its checkpoint goes with its
      // row.
      boolean isAbandoned =
          database.read(List.of(job.id)).stream()
              .anyMatch(row -> row.role().kind() == JobRow.Kind.REMOVED && row.holder() != null);
      for (JobRun run : job.hasChunks ? job.commits : List.<JobRun>of()) {
        long key = attemptOf(run).checkpointKey();
        assertThat(database.committedCheckpoints)
            .contains(List.of(job.id, key, Integer.toString(CHUNKS)));
        if (run.slot().plusSeconds(30).isBefore(now())
            && !job.askedFor.contains(run.slot())
            && !isAbandoned) {
          assertThat(database.checkpoints().peek(job.id, key))
              .as("the checkpoint of %s in %s", run, database.read(List.of(job.id)))
              .isNull();
        }
      }
    }

    /** Once faults end, a slot stays blocked only while the one that it comes after is in a gap. */
    private void balanceOrder(KnownJob job, List<Gap> gaps) {
      for (Gap gap : gaps) {
        if (gap.reason() == Gap.Reason.BLOCKED
            && job.settings.startLimit() == null
            && oldNodes == Integer.MAX_VALUE) {
          saw("slot that stays blocked");
          assertThat(isFree(job, gap.first()) || isFree(job, gap.last()))
              .as("%s of %s is free", gap, job.id)
              .isFalse();
        }
      }
    }

    /**
     * Only its start tells a first attempt from the first at the same slot that somebody has asked
     * for.
     */
    private boolean isStoredAsSuccess(KnownJob job, JobRun identity, Instant start) {
      return database.runsOf(job.id).stream()
          .anyMatch(
              run ->
                  run.outcome() == Outcome.SUCCESS
                      && run.slot().equals(identity.slot())
                      && run.attempt() == identity.attempt()
                      && run.start().toEpochMilli() == start.toEpochMilli()
                      && run.onRequest() == identity.onRequest());
    }

    private static boolean spans(Gap gap, Instant slot) {
      return !slot.isBefore(gap.first()) && !slot.isAfter(gap.last());
    }

    private void balanceOneOff(KnownJob job) {
      List<JobRow> rows = database.read(List.of(job.id));
      assertThat(job.commits).hasSizeLessThan(2);
      balanceChunks(job);
      if (job.rolledBack) {
        assertThat(rows).isEmpty();
        saw("one-off that was rolled back");
      } else if (job.surelyPut && rows.get(0).role().kind() == JobRow.Kind.REMOVED) {
        assertThat(job.mayBeRemoved).isTrue();
        saw("one-off that was removed");
      } else if (job.surelyPut) {
        JobRow row = rows.get(0);
        assertThat(job.commits.size() + row.state().gaps().size())
            .as("the ends of %s", row)
            .isOne();
        assertThat(row.isMember()).isEqualTo(job.commits.isEmpty());
        saw(row.isMember() ? "one-off in a gap" : "one-off");
      }
    }

    private void balance(KnownJob job) {
      JobRow row = database.read(List.of(job.id)).get(0);
      List<PastRun> history = database.runsOf(job.id);
      List<Gap> gaps = row.state().gaps();
      balanceChunks(job);
      balanceOrder(job, gaps);
      history.stream().filter(PastRun::wasLost).forEach(run -> saw("NodeLost"));

      assertThat(job.commits)
          .as("the commits of %s", row)
          .map(run -> List.of(run.slot(), run.onRequest()))
          .doesNotHaveDuplicates();
      assertThat(history)
          .filteredOn(run -> run.outcome() == Outcome.SUCCESS)
          .map(PastRun::slot)
          .containsExactlyInAnyOrderElementsOf(job.commits.stream().map(JobRun::slot).toList());
      Set<Instant> committed =
          job.commits.stream()
              .filter(run -> !run.onRequest())
              .map(JobRun::slot)
              .collect(Collectors.toSet());
      Set<Instant> known = new TreeSet<>(job.begun);
      for (long second = 0; !job.isFixedDelay && second < 1_000; second += job.lastPeriod()) {
        known.add(Node.at(second));
      }
      assertThat(row.state().configured().isSameAs(job.schedule()))
          .as("the last schedule holds in %s", row)
          .isTrue();
      saw(
          job.lastPeriod() != job.period
              ? "new schedule"
              : job.isFixedDelay ? "run with a fixed delay" : "plain job");
      for (Gap whole : job.split) {
        long repaired = committed.stream().filter(slot -> spans(whole, slot)).count();
        // A gap that grows is spaced anew, which can move its slots. No later slot comes within a
        // delay.
        Gap reach =
            new Gap(
                whole.first(),
                whole.last().plusSeconds(job.period).minusMillis(1),
                whole.slots(),
                whole.reason());
        long left =
            gaps.stream()
                .filter(gap -> spans(reach, gap.first()) || spans(gap, whole.first()))
                .mapToLong(Gap::slots)
                .sum();
        assertThat(repaired + left)
            .as("the slots of %s in %s", whole, row)
            .isGreaterThanOrEqualTo(whole.slots()); // It may have grown since.
        known.removeIf(
            slot -> spans(whole, slot) && !committed.contains(slot) && !slot.equals(whole.last()));
      }
      for (Instant slot :
          known.stream().filter(each -> each.plusSeconds(30).isBefore(now())).toList()) {
        long ends =
            gaps.stream().filter(gap -> spans(gap, slot)).count()
                + (committed.contains(slot) ? 1 : 0);
        if (ends != 1 && slot.isAfter(row.state().since())) {
          throw new AssertionError(
              slot
                  + " has "
                  + ends
                  + " ends in "
                  + row
                  + " under "
                  + job.settings
                  + " after "
                  + history);
        }
      }
      assertThat(committed)
          .as("runs after the storm")
          .anyMatch(slot -> slot.plusSeconds(75).isAfter(now()));
      saw(job.family == null ? "job that each node has" : "stored member");
      for (SimulatedNode node : nodes) {
        if (!node.dead && job.family == null) {
          assertThat(node.jobs.get(job.id).status())
              .returns(gaps, JobStatus::gaps)
              .returns(null, JobStatus::storeError);
        }
      }
    }
  }
}
