package dev.punctual.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.core.task.AsyncTaskExecutor;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.messaging.support.ExecutorSubscribableChannel;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;

/** A STOMP broker brings a scheduler of its own, for which Boot backs off. */
class StompTest {
  @Configuration(proxyBeanMethods = false)
  @EnableWebSocketMessageBroker
  @EnableScheduling
  @EnableAsync
  static class Chat implements WebSocketMessageBrokerConfigurer {
    @Override
    public void registerStompEndpoints(StompEndpointRegistry registry) {
      registry.addEndpoint("/chat");
    }

    @Override
    public void configureMessageBroker(MessageBrokerRegistry registry) {
      registry.enableSimpleBroker("/topic");
    }
  }

  public static class Mailer {
    @Autowired TaskScheduler injectedByType;

    @Async
    public CompletableFuture<String> send() {
      return CompletableFuture.completedFuture(threadKind(Thread.currentThread()));
    }
  }

  private static String threadKind(Thread thread) {
    return thread.getName().replaceAll("-?[0-9]+$", "");
  }

  private static Map<String, Object> threadsWith(boolean punctual) throws Exception {
    try (var context =
        Apps.full(Chat.class, Mailer.class, Probe.RateJob.class)
            .resourceLoader(new DefaultResourceLoader(Apps.WITHOUT_INTEGRATION))
            .run("--punctual.enabled=" + punctual)) {
      CompletableFuture<String> stomp = new CompletableFuture<>();
      context
          .getBean("clientInboundChannel", ExecutorSubscribableChannel.class)
          .getExecutor()
          .execute(() -> stomp.complete(threadKind(Thread.currentThread())));
      Map<String, Object> threads = new HashMap<>();
      threads.put("job", threadKind(Apps.resultOf(context.getBean(Probe.class).thread)));
      threads.put("stomp", Apps.resultOf(stomp));
      threads.put("async", Apps.resultOf(context.getBean(Mailer.class).send()));
      // Boot picks JPA's bootstrap executor from exactly these.
      threads.put("executors", context.getBeansOfType(AsyncTaskExecutor.class).keySet());
      return threads;
    }
  }

  @Test
  void jobsMoveToPunctualAndNothingElseMoves() throws Exception {
    Map<String, Object> without = threadsWith(false);
    Map<String, Object> with = threadsWith(true);
    assertThat(without.remove("job")).isEqualTo("MessageBroker");
    assertThat(with.remove("job")).isEqualTo("scheduling");
    assertThat(with).isEqualTo(without);
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void springWarnsOfNoBeanThatWasMadeTooEarly(CapturedOutput output) throws Exception {
    threadsWith(true);
    assertThat(output.getAll()).contains("Punctual runs 1 job").doesNotContain("not eligible");
  }
}
