package dev.punctual;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@link Soak} in a process of its own, and freezes that process again and again. */
class SoakCheck {
  private static void signal(String name, Process process) throws Exception {
    new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor();
  }

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void theBooksBalance(@TempDir Path folder) throws Exception {
    Duration duration = Duration.parse(System.getProperty("soak.duration", "PT10M"));
    Path output = folder.resolve("output");
    Process child =
        ChildJvm.of("256m", Soak.class, duration.toString())
            .redirectOutput(output.toFile())
            .start();
    try {
      long deadline = System.nanoTime() + duration.plusMinutes(3).toNanos();
      int freezes = 0;
      while (!child.waitFor(5, SECONDS) && System.nanoTime() - deadline < 0) {
        signal("STOP", child);
        Thread.sleep(ThreadLocalRandom.current().nextInt(1_500));
        signal("CONT", child);
        freezes++;
      }
      String report = Files.readString(output) + "Frozen " + freezes + " times";
      System.out.println(report);
      assertThat(child.isAlive()).as(report).isFalse();
      assertThat(child.exitValue()).as(report).isZero();
    } finally {
      child.destroyForcibly();
    }
  }
}
