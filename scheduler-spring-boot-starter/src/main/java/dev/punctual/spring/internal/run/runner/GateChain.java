package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobRun;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The way of one run in through its job's gates, and back out. */
final class GateChain {
  /** How a run leaves a gate: it releases the pass, or gives it back. */
  interface Exit {
    CompletionStage<?> leave(Gate.Pass pass);
  }

  /** Completes when the gates are to stop waiting. */
  final CompletableFuture<?> unwanted = new CompletableFuture<>();

  private final List<Gate> gates;
  private final Timebase time;

  // Written by whoever moves the run on, and read by any thread.
  volatile @Nullable Gate gate;
  private volatile List<Gate.Pass> passes = List.of();
  private volatile long clearedNanos;

  GateChain(List<Gate> gates, Timebase time) {
    this.gates = gates;
    this.time = time;
  }

  /**
   * Asks one gate after the other, each on whichever thread brought the answer before. Completes
   * with the first answer that is no pass, or else with the last.
   */
  CompletableFuture<Gate.Verdict> passAll(Gate.Applicant applicant) {
    Gate next = gates.get(passes.size());
    gate = next;
    return CompletableFuture.completedFuture(applicant)
        .thenCompose(next::ask)
        .whenComplete((verdict, failure) -> gate = null)
        .thenCompose(
            verdict -> {
              if (verdict instanceof Gate.Pass pass) {
                passes = Stream.concat(passes.stream(), Stream.of(pass)).toList();
                if (passes.size() < gates.size()) {
                  return passAll(applicant);
                }
                clearedNanos = time.nowNanos();
              }
              return CompletableFuture.completedFuture(verdict);
            });
  }

  /** Tells the gates to stop waiting. */
  void abandon() {
    unwanted.complete(null);
  }

  boolean isValid() {
    return passes.stream().allMatch(Gate.Pass::isValid);
  }

  @Nullable RunFence fence() {
    return passes.stream().map(Gate.Pass::fence).filter(Objects::nonNull).findAny().orElse(null);
  }

  void started() {
    long waitedNanos = time.nowNanos() - clearedNanos;
    passes.forEach(pass -> pass.started(waitedNanos));
  }

  void workEnded() {
    passes.forEach(Gate.Pass::workEnded);
  }

  JobRun.Scope enter() {
    List<JobRun.Scope> scopes = passes.stream().map(Gate.Pass::enter).toList();
    return () -> scopes.forEach(JobRun.Scope::close);
  }

  /** Goes back out, the last gate first. One that throws keeps no other from being left. */
  CompletableFuture<?> leave(Exit exit) {
    List<Gate.Pass> held = passes;
    passes = List.of();
    CompletableFuture<?> left = CompletableFuture.completedFuture(null);
    for (int i = held.size() - 1; i >= 0; i--) {
      Gate.Pass pass = held.get(i);
      CompletableFuture<?> leftGate = left.thenCompose(done -> exit.leave(pass));
      Futures.logFailure(leftGate);
      left = leftGate.handle((done, logged) -> true);
    }
    return left;
  }
}
