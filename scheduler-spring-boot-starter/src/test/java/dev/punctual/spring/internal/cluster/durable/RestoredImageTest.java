package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A checkpoint, as of CRaC, stops the context. Each process that is restored starts it again. */
class RestoredImageTest {
  @RegisterExtension final Nodes nodes = new Nodes("durable=true");

  private List<String> openNodes() {
    return nodes
        .database
        .sql()
        .queryForList("select id from punctual_node where not closed", String.class);
  }

  @Test
  void eachStartHasAnIdOfItsOwnAndDoesNotTakeTheImagesRunForItsOwn() {
    Node node = nodes.startAt(5).to(15);
    String ofImage = openNodes().get(0);
    node.context.stop();
    // The next slot is taken under the image's id, as by a twin.
    nodes
        .database
        .sql()
        .update(
            "update punctual_job_state set revision = revision + 1, runs = runs + 1, run_node = ?, running = ?, next_slot = ?",
            ofImage,
            "slot %1$d %1$d 1 schedule 0 0".formatted(Node.at(20).toEpochMilli()),
            Node.at(30).toEpochMilli());

    node.context.start();
    node.to(35);

    assertThat(openNodes()).singleElement().isNotEqualTo(ofImage);
    assertThat(node.job.attempts())
        .as("a takeover, and no second first attempt")
        .containsExactly("10#1", "20#2", "30#1");
  }
}
