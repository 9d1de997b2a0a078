package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.jobs.JobRun;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The way of one run in through its job's gates, and back out. */
final class Passage {
  private final Run run;
  private final Gate.Applicant applicant;

  // Written by whoever moves the run on, and read by any thread.
  volatile @Nullable Gate gate;
  private volatile List<Gate.Pass> passes = List.of();

  Passage(Run run, Series series) {
    this.run = run;
    Decoration decoration = series.decoration;
    this.applicant =
        new Gate.Applicant(
            requireNonNull(run.identity),
            run.cursor == null ? series.timetable() : run.cursor.timetable(),
            run.dueInstant(),
            run.runner.time,
            new CompletableFuture<>(),
            decoration == null ? Runnable::run : decoration.context());
  }

  /**
   * Asks one gate after the other, each on whichever thread brought the answer before. Completes
   * with the first answer that is no pass, or else with the last.
   */
  CompletableFuture<Gate.Verdict> passAll() {
    Gate next = run.job.gates.get(passes.size());
    gate = next;
    return CompletableFuture.completedFuture(applicant)
        .thenCompose(next::ask)
        .whenComplete((verdict, failure) -> gate = null)
        .thenCompose(
            verdict -> {
              if (verdict instanceof Gate.Pass pass) {
                passes = Stream.concat(passes.stream(), Stream.of(pass)).toList();
                if (passes.size() < run.job.gates.size()) {
                  return passAll();
                }
              }
              return CompletableFuture.completedFuture(verdict);
            });
  }

  /** Tells the gates to stop waiting. */
  void abandon() {
    applicant.unwanted().complete(null);
  }

  boolean isValid() {
    return passes.stream().allMatch(Gate.Pass::isValid);
  }

  void started() {
    passes.forEach(Gate.Pass::started);
  }

  JobRun.Scope enter() {
    List<JobRun.Scope> scopes = passes.stream().map(Gate.Pass::enter).toList();
    return () -> scopes.forEach(JobRun.Scope::close);
  }

  /** Goes back out, the last gate first. A gate logs its own failures. */
  CompletableFuture<?> leave(Function<Gate.Pass, CompletionStage<?>> exit) {
    List<Gate.Pass> held = passes;
    passes = List.of();
    CompletableFuture<?> left = CompletableFuture.completedFuture(null);
    for (int i = held.size() - 1; i >= 0; i--) {
      Gate.Pass pass = held.get(i);
      left = left.thenCompose(done -> exit.apply(pass)).handle((done, failure) -> true);
    }
    return left;
  }
}
