package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The open runs of one scheduler. The runs link themselves, which costs each far less than an entry
 * in a concurrent map, and into several lists, so that two workers seldom meet.
 */
final class OpenRuns {
  private static final int LISTS = 16;

  private final Chain[] chains = new Chain[LISTS];

  OpenRuns() {
    Arrays.setAll(chains, number -> new Chain());
  }

  @SuppressWarnings("deprecation") // threadId() needs Java 19.
  void add(OpenRun run) {
    chains[(int) Thread.currentThread().getId() & (LISTS - 1)].add(run);
  }

  void remove(OpenRun run) {
    requireNonNull(run.chain).remove(run);
  }

  /** Returns a copy, the oldest first. */
  List<OpenRun> list() {
    List<OpenRun> runs = new ArrayList<>();
    for (Chain chain : chains) {
      chain.copyTo(runs);
    }
    runs.sort(Comparator.comparingLong(run -> run.openedNanos));
    return runs;
  }

  /** Its monitor guards the links of its runs. */
  static final class Chain {
    private @Nullable OpenRun newest;

    /** Tells whether a run that was added here is still open. The caller holds the monitor. */
    boolean has(OpenRun run) {
      return newest == run || run.newer != null;
    }

    private synchronized void add(OpenRun run) {
      run.chain = this;
      run.older = newest;
      if (newest != null) {
        newest.newer = run;
      }
      newest = run;
    }

    private synchronized void remove(OpenRun run) {
      if (run.older != null) {
        run.older.newer = run.newer;
      }
      if (run.newer != null) {
        run.newer.older = run.older;
      } else {
        newest = run.older;
      }
      run.older = null;
      run.newer = null;
    }

    private synchronized void copyTo(List<OpenRun> runs) {
      for (OpenRun run = newest; run != null; run = run.older) {
        runs.add(run);
      }
    }
  }
}
