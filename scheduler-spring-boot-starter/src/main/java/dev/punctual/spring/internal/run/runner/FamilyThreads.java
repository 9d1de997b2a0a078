package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.support.Timebase;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps families from starving other jobs. Together, their members get all of a scheduler's threads
 * but one. A member that finds those taken waits in line with no thread, and each that comes free
 * goes to the family that has fewest.
 *
 * <p>The monitor guards all state. No member is woken under it.
 */
final class FamilyThreads {
  private final IntSupplier threads;
  private final Timebase time;

  /** The families that have a thread, or wait for one. */
  private final Map<String, Family> families = new HashMap<>();

  private int inUse;

  /**
   * Creates it with no member.
   *
   * @param threads gives how many threads the scheduler has now
   */
  FamilyThreads(IntSupplier threads, Timebase time) {
    this.threads = threads;
    this.time = time;
  }

  /**
   * Asks for a thread. The turn must be ended, whether or not it has been granted by then.
   *
   * @param wake is called once the turn is granted, unless that is at once
   */
  synchronized Turn ask(String name, Runnable wake) {
    Family family = families.computeIfAbsent(name, Family::new);
    Turn turn = new Turn(family, wake);
    if (hasFreeThread()) {
      turn.grant();
    } else {
      turn.askedAtNanos = time.nowNanos();
      family.waiting.add(turn);
    }
    return turn;
  }

  /** Gives each free thread to a member that waits. */
  void grantFreeThreads() {
    for (Turn next = grantNext(); next != null; next = grantNext()) {
      next.wake.run();
    }
  }

  private synchronized @Nullable Turn grantNext() {
    Family neediest = null;
    if (hasFreeThread()) {
      for (Family family : families.values()) {
        if (!family.waiting.isEmpty() && (neediest == null || family.comesBefore(neediest))) {
          neediest = family;
        }
      }
    }
    if (neediest == null) {
      return null;
    }
    Turn turn = neediest.firstInLine();
    neediest.waiting.remove(turn);
    turn.grant();
    return turn;
  }

  private boolean hasFreeThread() {
    return inUse < Math.max(1, threads.getAsInt() - 1);
  }

  /** Returns for how long the member has waited that has been in line longest. */
  synchronized long longestWaitNanos() {
    return families.values().stream()
        .filter(family -> !family.waiting.isEmpty())
        .mapToLong(family -> time.nowNanos() - family.firstInLine().askedAtNanos)
        .max()
        .orElse(0);
  }

  private static final class Family {
    final String name;
    final Set<Turn> waiting = new LinkedHashSet<>();
    int threads;

    Family(String name) {
      this.name = name;
    }

    Turn firstInLine() {
      return waiting.iterator().next();
    }

    boolean comesBefore(Family other) {
      return threads != other.threads
          ? threads < other.threads
          : firstInLine().askedAtNanos < other.firstInLine().askedAtNanos;
    }
  }

  /** One member's place in line, and then its right to a thread. */
  final class Turn {
    private final Family family;
    private final Runnable wake;
    private long askedAtNanos;
    private volatile boolean granted;

    private Turn(Family family, Runnable wake) {
      this.family = family;
      this.wake = wake;
    }

    boolean isGranted() {
      return granted;
    }

    private void grant() {
      granted = true;
      family.threads++;
      inUse++;
    }

    /** Gives up the thread, or the place in line. It is called once, with no lock held. */
    void end() {
      synchronized (FamilyThreads.this) {
        if (granted) {
          family.threads--;
          inUse--;
        } else {
          family.waiting.remove(this);
        }
        if (family.threads == 0 && family.waiting.isEmpty()) {
          families.remove(family.name);
        }
      }
      grantFreeThreads();
    }
  }
}
