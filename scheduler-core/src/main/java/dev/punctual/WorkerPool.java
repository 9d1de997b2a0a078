package dev.punctual;

import dev.punctual.WorkerLoad.Level;
import dev.punctual.wheel.Nanos;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Starts and retires workers, and knows which idle one leads.
 *
 * <p>Idle workers form a stack whose top is the leader. The worker that ran last therefore runs
 * next, with a warm cache, and the surplus ones sink to the bottom and time out. A leader that
 * leaves makes the next one leader without waking it, and then announces the next deadline as a
 * submitter would. It writes {@link #leader} before it reads the shards, and a submitter does the
 * reverse, so a wake-up that goes to the old leader is never the only one. Among quick tasks, it
 * leaves that announcement to the {@link Grower}.
 *
 * <p>Fields are written under this object's monitor. The volatile ones are also read without it.
 */
final class WorkerPool {
  private static final VarHandle UNDERSTAFFED =
      Handles.find(MethodHandles.lookup(), "understaffed", boolean.class);

  private final Engine engine;
  private final ThreadFactory threadFactory;
  private final long keepAliveNanos;

  /** Virtual time runs tasks on the thread that advances it, so its pool starts none. */
  private final boolean threadless;

  /** With an executor to run the tasks, one worker is enough, and keeps the limit on runs exact. */
  private final boolean single;

  private final List<Worker> workers = new ArrayList<>();

  /** Every thread that may still be alive, retired ones and growers included. */
  private volatile Thread[] threads = {};

  private int coreSize;
  private int maxSize;
  private boolean startFailed;
  private int idleWorkers;

  /** Whether the tasks were quick when the grower last found some waiting. */
  private boolean flooded;

  private volatile int size;
  private volatile @Nullable Worker leader;
  private volatile @Nullable Grower grower;

  @SuppressWarnings("UnusedVariable") // Read through its handle.
  private volatile boolean understaffed;

  private volatile boolean enoughForFlood;
  private volatile boolean surplus;
  private volatile boolean oversized;
  private volatile boolean stopped;

  WorkerPool(Engine engine, Settings settings) {
    this.engine = engine;
    this.threadFactory = settings.threadFactory();
    this.threadless = !settings.drive().hasThreads();
    this.single = settings.executor() != null;
    this.keepAliveNanos = settings.keepAliveNanos();
    setSizes(settings.threads(), settings.maxThreads());
    isUnderstaffed(); // Links the handle.
  }

  /**
   * For a submitter, after its insert. The shard's lock orders this read against {@link #retire}.
   */
  boolean isUnderstaffed() {
    return (boolean) UNDERSTAFFED.getOpaque(this);
  }

  boolean isOversized() {
    return oversized;
  }

  boolean isStopped() {
    return stopped;
  }

  boolean isLeader(Worker worker) {
    return leader == worker;
  }

  long retirementNanos(long idleSinceNanos) {
    return surplus ? Nanos.after(idleSinceNanos, keepAliveNanos) : Nanos.NEVER;
  }

  /** Makes sure that a thread is awake by a time to which a shard's bound was just lowered. */
  void announce(long dueNanos) {
    Worker leading = leader;
    if (leading != null) {
      leading.alarm.ringIfSetAfter(dueNanos);
    }
    Grower growing = grower;
    if (growing != null) {
      growing.announce(dueNanos);
    }
  }

  /**
   * Called by or for a worker that stops looking at the queue, for a task or for good. Returns
   * whether there is an idle one to take over.
   */
  boolean passOnNextDeadline() {
    Worker leading = leader;
    if (leading != null) {
      leading.alarm.ringIfSetAfter(engine.nextDueNanos());
    }
    return leading != null;
  }

  boolean hasGrower() {
    return grower != null;
  }

  /**
   * Tells whether tasks come in floods of quick ones, and as many workers are awake as the pool
   * keeps. No other is woken then, so that those which were added for slow tasks can retire. In a
   * flood they would wait for each other's locks and cores, find the tasks slow, and wake each
   * other again for the next.
   */
  boolean hasEnoughForFlood() {
    return enoughForFlood;
  }

  synchronized void setFlooded(boolean flooded) {
    this.flooded = flooded;
    countIdle(0);
  }

  private void countIdle(int change) {
    idleWorkers += change;
    boolean enough = flooded && workers.size() - idleWorkers >= coreSize;
    if (enough != enoughForFlood) {
      enoughForFlood = enough;
    }
  }

  /**
   * Makes a worker the leader. Among quick tasks it leaves the lead to one that will be awake in
   * time anyway, or the two would wake together for every batch, and neither would ever retire.
   */
  synchronized void enterIdle(Worker worker, boolean amongQuickTasks) {
    countIdle(1);
    Worker leading = leader;
    if (amongQuickTasks && leading != null && !leading.alarm.isSetAfter(engine.nextDueNanos())) {
      worker.nextIdle = leading.nextIdle;
      leading.nextIdle = worker;
    } else {
      worker.nextIdle = leading;
      leader = worker;
    }
  }

  synchronized void leaveIdle(Worker worker) {
    countIdle(-1);
    if (leader == worker) {
      leader = worker.nextIdle;
    }
    for (Worker idle = leader; idle != null; idle = idle.nextIdle) {
      if (idle.nextIdle == worker) {
        idle.nextIdle = worker.nextIdle;
      }
    }
    worker.nextIdle = null;
  }

  /** Starts a worker if one is missing. Returns the failure if that leaves the pool with none. */
  synchronized @Nullable Throwable staff() {
    Throwable failure = needsWorker() ? startWorker() : null;
    if (needsGrower()) {
      startGrower();
    }
    publish();
    return workers.isEmpty() ? failure : null;
  }

  /** Starts up to so many missing workers, and returns how many it did. */
  synchronized int prestart(long most) {
    int before = workers.size();
    for (long i = 0; i < most && workers.size() < coreSize && needsWorker(); i++) {
      int size = workers.size();
      if (staff() != null || workers.size() == size) {
        break;
      }
    }
    return workers.size() - before;
  }

  /** Adds a worker because all are held up, and returns whether it could. */
  synchronized boolean grow() {
    if (stopped || leader != null || workers.size() >= maxSize) {
      return false;
    }
    boolean started = startWorker() == null;
    publish();
    return started;
  }

  /** For the grower, which last asked so long ago. */
  synchronized Level sampleLoad(long nowNanos, long sinceNanos) {
    Level least = Level.PARKED;
    for (int i = 0; i < workers.size(); i++) {
      Worker worker = workers.get(i);
      Level level = worker.load.sample(worker.thread, nowNanos, sinceNanos);
      least = level.compareTo(least) < 0 ? level : least;
    }
    return least;
  }

  /** Tells whether the newest worker has yet to take its first task. */
  synchronized boolean isStartingWorker() {
    return !workers.isEmpty() && !workers.get(workers.size() - 1).load.hasRun();
  }

  /** Takes a worker off the books, if the pool can do without it. */
  synchronized boolean retire(Worker worker, boolean timedOut) {
    if (workers.size() <= (timedOut ? coreSize : maxSize)) {
      return false;
    }
    if (workers.size() == 1) {
      // A submitter reads this flag after its insert, so it sees the flag or we see its task.
      understaffed = true;
      if (!engine.shards.isEmpty()) {
        publish();
        return false;
      }
      dismissGrower();
    }
    workers.remove(worker);
    publish();
    return true;
  }

  synchronized void resize(int core, int max) {
    setSizes(core, max);
    prestart(engine.shards.tally().pending);
    if (needsGrower()) {
      startGrower();
      publish();
    }
    ringAll();
  }

  synchronized void stop() {
    stopped = true;
    ringAll();
    dismissGrower();
    workers.clear();
    publish();
  }

  synchronized void interruptWorkers() {
    for (Worker worker : workers) {
      worker.thread.interrupt();
    }
  }

  /** Takes no lock, since a thread factory may ask from another thread while a worker is added. */
  int size() {
    return size;
  }

  boolean owns(Thread thread) {
    for (Thread known : threads) {
      if (known == thread) {
        return true;
      }
    }
    return false;
  }

  synchronized List<Thread> threads() {
    return List.of(threads);
  }

  private synchronized void setSizes(int core, int max) {
    coreSize = single ? Math.min(core, 1) : core;
    maxSize = single ? 1 : max;
    publish();
  }

  private boolean needsWorker() {
    return !threadless && !stopped && workers.size() < Math.max(1, coreSize);
  }

  /** The grower also tries again where a worker failed to start and no submit follows. */
  private boolean needsGrower() {
    return grower == null && !workers.isEmpty() && (maxSize > Math.max(1, coreSize) || startFailed);
  }

  private void publish() {
    size = workers.size();
    understaffed = needsWorker() || needsGrower();
    surplus = workers.size() > coreSize;
    oversized = workers.size() > maxSize;
    countIdle(0);
  }

  private @Nullable Throwable startWorker() {
    Worker worker = null;
    try {
      worker = new Worker(engine, this, threadFactory);
      workers.add(worker);
      size = workers.size();
      // The pool stays understaffed until the start has succeeded, or a submitter could rely on it.
      surplus = workers.size() > coreSize;
      start(worker.thread);
      startFailed = false;
      return null;
    } catch (Throwable failure) {
      workers.remove(worker);
      reportFailedStart(failure);
      return failure;
    }
  }

  private void startGrower() {
    try {
      Grower fresh = new Grower(engine, this);
      grower = fresh;
      start(fresh.thread);
    } catch (Throwable failure) {
      grower = null;
      reportFailedStart(failure);
    }
  }

  private void reportFailedStart(Throwable failure) {
    if (!startFailed && !workers.isEmpty()) {
      Problem.START_FAILED.log(null, failure);
    }
    startFailed = !workers.isEmpty();
  }

  private void start(Thread thread) {
    threads =
        Stream.concat(Stream.of(threads).filter(Thread::isAlive), Stream.of(thread))
            .toArray(Thread[]::new);
    thread.start();
  }

  private void dismissGrower() {
    Grower growing = grower;
    if (growing != null) {
      grower = null;
      growing.dismiss();
    }
  }

  private void ringAll() {
    for (int i = 0; i < workers.size(); i++) { // No iterator: termination must not need memory.
      workers.get(i).alarm.ring();
    }
  }

  /** Makes threads that take nothing over from whichever thread happened to submit first. */
  static final class DefaultThreadFactory implements ThreadFactory {
    private static final AtomicInteger THREADS = new AtomicInteger();

    private final String role;

    DefaultThreadFactory(String role) {
      this.role = role;
    }

    @Override
    @SuppressWarnings("ThreadPriorityCheck") // Resets an inherited priority.
    public Thread newThread(Runnable body) {
      String name = "punctual-" + role + "-" + THREADS.incrementAndGet();
      Thread thread = new Thread(null, body, name, 0, /* inheritThreadLocals= */ false);
      thread.setContextClassLoader(Scheduler.class.getClassLoader());
      thread.setDaemon(false);
      thread.setPriority(Thread.NORM_PRIORITY);
      return thread;
    }
  }
}
