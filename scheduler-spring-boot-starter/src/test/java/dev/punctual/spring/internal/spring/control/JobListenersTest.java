package dev.punctual.spring.internal.spring.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobListener;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class JobListenersTest {
  private static final String OWN =
      "context.beans=dev.punctual.spring.internal.spring.control.JobListenersTest$";

  @RegisterExtension final Nodes nodes = new Nodes();
  @RegisterExtension final Logs logs = new Logs();

  /** It needs {@code Jobs} itself, as one that starts another job does. */
  static class Diary implements JobListener {
    final List<String> events = new CopyOnWriteArrayList<>();

    Diary(Jobs jobs) {
      jobs.schedule("early", JobSchedule.cron("0 0 0 1 7 *"), Apps.NOTHING);
      jobs.pause("early");
    }

    @Override
    public void runEnded(String job, PastRun run) {
      events.add(job + " " + run.attempt() + " " + run.outcome());
    }

    @Override
    public void gapOpened(String job, Gap gap) {
      events.add(job + " lost " + gap.slots() + " " + gap.reason());
    }

    @Override
    public void changed(String job, String action, String user) {
      events.add(job + " " + action + " " + user);
    }
  }

  static class Hanging implements JobListener {
    final CountDownLatch gate = new CountDownLatch(1);

    @Override
    public void changed(String job, String action, String user) {
      Apps.waitFor(gate);
      throw new AssertionError("It fails too");
    }
  }

  private static List<String> eventsOf(Node node) {
    return node.context.getBean(Diary.class).events;
  }

  @OfBothKinds
  void eachEventIsToldOnceInOrder(String kind) {
    Node node = nodes.startAt(5, kind, OWN + "Diary", "retries=1", "retry-delay=1s");
    node.job.failsUpTo(4);
    node.to(25).jobs.run(Node.JOB, Node.at(10));
    node.to(29);
    assertThat(eventsOf(node))
        .containsExactly(
            "early pause null",
            "CronJob.run 1 FAILURE",
            "CronJob.run 2 FAILURE",
            "CronJob.run lost 1 FAILED",
            "CronJob.run 1 FAILURE",
            "CronJob.run 2 FAILURE",
            "CronJob.run lost 1 FAILED",
            "CronJob.run run null",
            "CronJob.run 1 SUCCESS");
  }

  @Test
  void onlyTheListenersOfTheRunsOwnNodeAreToldEvenIfItLostTheAnswer() {
    VirtualTime time = Apps.midnight();
    Node worker = nodes.start(time, "durable=true", OWN + "Diary");
    Node web = nodes.start(time, "durable=true", OWN + "Diary", "punctual.worker=false");
    worker.job.action =
        run -> {
          worker.database.loseNextAnswer("commit");
          throw new IllegalStateException("It fails");
        };
    worker.to(19);
    assertThat(eventsOf(worker))
        .containsExactly("early pause null", "CronJob.run 1 FAILURE", "CronJob.run lost 1 FAILED");
    assertThat(eventsOf(web)).containsExactly("early pause null");
  }

  @Test
  void aListenerThatHangsOrThrowsHarmsNeitherARunNorAnotherListener() {
    Node node = nodes.start(null, "cron=0 0 0 1 7 *", OWN + "Hanging," + Diary.class.getName());
    node.jobs.runNow(Node.JOB);
    Apps.eventually(() -> eventsOf(node).contains("CronJob.run 1 SUCCESS"));
    JobListeners listeners = node.context.getBean(JobListeners.class);
    for (int event = 0; event < 10_010; event++) {
      listeners.lost("many", new Gap(Node.at(0), Node.at(0), 1, Gap.Reason.MISSED));
    }
    assertThat(logs.warnings()).filteredOn(line -> line.contains("Hanging is not told")).hasSize(1);
    node.context.getBean(Hanging.class).gate.countDown();
    Apps.eventually(() -> logs.errors().size() == 2);
  }

  @Test
  void theRunThatACloseEndsIsStillTold() throws Exception {
    Node node = nodes.start(null, "cron=0 0 0 1 7 *", OWN + "Diary");
    List<String> events = eventsOf(node);
    node.job.action =
        run -> {
          JobRun own = JobRun.current().orElseThrow();
          Apps.eventually(own::stopRequested);
        };
    node.jobs.runNow(Node.JOB);
    Apps.resultOf(node.job.thread);
    node.close();
    assertThat(events).contains("CronJob.run 1 STOPPED");
  }
}
