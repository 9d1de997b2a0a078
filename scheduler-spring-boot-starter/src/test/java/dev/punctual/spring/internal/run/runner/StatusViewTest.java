package dev.punctual.spring.internal.run.runner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;

class StatusViewTest {
  @RegisterExtension final Nodes nodes = new Nodes();

  /** A listener is told of a run within the step that records it, and so sees the worst moment. */
  @OfBothKinds
  void aRunThatIsTheLastOneHasBeenCounted(String kind) {
    Node node = nodes.startAt(5, kind);
    List<JobStatus> seen = new ArrayList<>();
    node.context
        .getBean(Schedulers.class)
        .getDefault()
        .listeners()
        .add(
            new RunListener() {
              @Override
              public void recorded(String job, PastRun run) {
                seen.add(node.status());
              }
            });

    node.to(15);

    assertThat(seen.get(0).lastRun()).isNotNull();
    assertThat(seen.get(0).counts().success()).isOne();
  }
}
