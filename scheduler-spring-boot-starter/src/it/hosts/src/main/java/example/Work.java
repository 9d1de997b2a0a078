package example;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

@Component
public class Work {
  /** Completed with whose scheduler it is, once a job has run several times. */
  static final CompletableFuture<String> SCHEDULER = new CompletableFuture<>();

  private final AtomicInteger runs = new AtomicInteger();

  @Scheduled(fixedRate = 50)
  public void tick() {
    if (runs.incrementAndGet() == 3) {
      boolean punctual =
          Stream.of(new Throwable().getStackTrace())
              .anyMatch(frame -> frame.getClassName().startsWith("dev.punctual."));
      SCHEDULER.complete(punctual ? "Punctual" : "Spring");
    }
  }

  @Scheduled(initialDelay = 0)
  public void warmUp() {}

  @Scheduled(fixedDelay = 3_600_000)
  public void fail() {
    throw new IllegalStateException("This job always fails");
  }

  @Async
  public CompletableFuture<String> elsewhere() {
    return CompletableFuture.completedFuture(Thread.currentThread().getName());
  }
}
