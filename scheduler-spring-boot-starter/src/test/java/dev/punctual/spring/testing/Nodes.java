package dev.punctual.spring.testing;

import dev.punctual.VirtualTime;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.util.StringUtils;

/** Starts nodes on one database, and closes them after the test. */
public final class Nodes implements AfterEachCallback {
  public final Outage database = new Outage();
  private final List<Node> started = new ArrayList<>();
  private final String[] common;

  public Nodes(String... common) {
    this.common = common;
  }

  /** Starts a node on a virtual time of its own. */
  public Node startAt(long second, String... settings) {
    return start(new VirtualTime(Node.at(second).atZone(ZoneOffset.UTC)), settings);
  }

  public Node start(VirtualTime time, String... settings) {
    Node node = new Node(database, time, StringUtils.concatenateStringArrays(common, settings));
    started.add(node);
    return node;
  }

  /** Does to the locks what the end of their leases would. */
  public void expireLocks() {
    database.sql().update("update shedlock set lock_until = locked_at, locked_by = 'nobody'");
  }

  /**
   * Makes every node look as if it had not been heard of for an hour. One that lives soon shows it.
   */
  public void expireLeases() {
    database.sql().update("update punctual_node set renewed_at = renewed_at - 3600000");
  }

  @Override
  public void afterEach(ExtensionContext test) {
    for (Node node : started) {
      boolean wasDown = node.database.down;
      node.database.down = false;
      if (wasDown && node.time != null) {
        // A run may still be trying to record its end, and the close would wait for that.
        node.time.advance(Duration.ofSeconds(2));
      }
      node.close();
    }
    database.sql().execute("drop all objects");
  }
}
