package checks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.util.List;
import org.springframework.util.Assert;

/** A real Pushgateway must accept the application's meters, and Punctual's among them. */
public final class Pushing {
  public static void main(String[] arguments) throws Exception {
    String address;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      address = "127.0.0.1:" + free.getLocalPort();
    }
    Process gateway =
        new ProcessBuilder(arguments[1], "--web.listen-address=" + address, "--persistence.file=")
            .inheritIO()
            .start();
    try {
      metrics(address);
      String exporter = "-Dmanagement.prometheus.metrics.export.pushgateway.";
      Launch.withStarter(
          exporter + "enabled=true",
          exporter + "address=" + address,
          exporter + "shutdown-operation=put");
      List<String> pushed =
          metrics(address).lines().filter(it -> it.contains("job=\"shop\"")).toList();
      for (String wanted :
          List.of("jvm_threads_live.*", "punctual_runs.*job_name=\"Work.tick\".*")) {
        Assert.state(pushed.stream().anyMatch(line -> line.matches(wanted)), "Lost: " + wanted);
      }
      System.out.println("The gateway has " + pushed.size() + " series of the host's");
    } finally {
      gateway.destroy();
    }
  }

  private static String metrics(String address) throws Exception {
    for (int attempt = 1; ; attempt++) {
      try (InputStream body = URI.create("http://" + address + "/metrics").toURL().openStream()) {
        return new String(body.readAllBytes(), UTF_8);
      } catch (IOException starting) {
        if (attempt == 300) {
          throw starting;
        }
        Thread.sleep(100);
      }
    }
  }
}
