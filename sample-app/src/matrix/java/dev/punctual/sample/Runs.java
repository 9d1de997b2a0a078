package dev.punctual.sample;

import dev.punctual.spring.jobs.JobRun;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The body of some jobs, which lists their runs. */
final class Runs implements Runnable {
  final List<JobRun> all = new CopyOnWriteArrayList<>();

  @Override
  public void run() {
    all.add(JobRun.current().orElseThrow());
  }

  /** Waits until a job has run so many more times, and so has each other that has run. */
  void awaitMore(int runs) {
    int before = all.size();
    Jvm.patiently()
        .until(
            () -> {
              List<String> jobs = all.stream().map(JobRun::job).toList();
              List<String> since = jobs.subList(before, jobs.size());
              return !jobs.isEmpty()
                  && jobs.stream().allMatch(job -> Collections.frequency(since, job) >= runs);
            });
  }
}
