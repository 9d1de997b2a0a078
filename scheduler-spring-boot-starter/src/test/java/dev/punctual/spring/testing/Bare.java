package dev.punctual.spring.testing;

import dev.punctual.Scheduler;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.run.runner.Host;
import dev.punctual.spring.internal.run.runner.Listeners;
import dev.punctual.spring.internal.run.runner.Platform;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.jobs.JobRun;
import java.time.Clock;
import org.springframework.core.task.TaskDecorator;

/** A runner with no Spring context around it. */
public final class Bare {
  private Bare() {}

  public static Runner runner(VirtualTime time) {
    return runner(time, time.clock());
  }

  public static Runner runner(VirtualTime time, Clock clock) {
    return runner(Platform.onVirtualTime(time), clock, null);
  }

  public static Runner runner(Platform platform, Clock clock, TaskDecorator decorator) {
    Host host =
        new Host() {
          @Override
          public String name() {
            return "test";
          }

          @Override
          public int maxThreads() {
            return Integer.MAX_VALUE;
          }

          @Override
          public TaskDecorator decorator() {
            return decorator;
          }

          @Override
          public Throwable refusal() {
            return null;
          }
        };
    return new Runner(host, platform, () -> clock, Scheduler.builder(), new Listeners(), "");
  }

  /** Makes a task tell its run that the job's code has been reached, as a job's own task does. */
  public static Runnable asCall(Runnable body) {
    Work.Call call =
        new Work.Call() {
          @Override
          public JobRun.Scope enterTrace() {
            return () -> {};
          }

          @Override
          public boolean wasDeclined() {
            return false;
          }

          @Override
          public void ended(Throwable failure) {}
        };
    return () -> {
      Run.current().work.called(call);
      body.run();
    };
  }
}
