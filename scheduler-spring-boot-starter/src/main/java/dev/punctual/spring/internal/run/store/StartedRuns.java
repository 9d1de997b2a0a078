package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.model.agenda.Step;
import java.util.ArrayList;
import java.util.List;

/**
 * The runs that a local job has started and not ended, and which of them somebody has stopped. A
 * state cannot tell that of a run that overlaps the next, or that has outlasted its series. The
 * monitor guards the lists.
 */
final class StartedRuns {
  private final List<Step.Plan> going = new ArrayList<>(0);
  private final List<Step.Plan> stopped = new ArrayList<>(0);

  synchronized void add(Step.Plan run) {
    going.add(run);
  }

  synchronized void remove(Step.Plan run) {
    if (!going.remove(run)) {
      stopped.remove(run);
    }
  }

  synchronized void stopAll() {
    stopped.addAll(going);
    going.clear();
  }

  synchronized boolean isStopped(Step.Plan run) {
    return stopped.contains(run);
  }
}
