package example;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URL;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;

/** An application that knows nothing of Punctual. It prints facts about itself, and closes. */
@SpringBootApplication
@EnableScheduling
@EnableAsync
public class Host {
  public static void main(String[] arguments) throws Exception {
    // JPA then starts on an executor. Beside a STOMP broker, Boot 4 has none for that, and refuses.
    if (SpringBootVersion.getVersion().startsWith("3.")) {
      System.setProperty("spring.data.jpa.repositories.bootstrap-mode", "deferred");
    }
    try (ConfigurableApplicationContext context = SpringApplication.run(Host.class, arguments)) {
      for (String name : context.getBeanDefinitionNames()) {
        Class<?> type = context.getType(name);
        fact("bean " + name, type == null ? null : type.getName().replaceAll("\\d+|\\$\\$.*", ""));
      }
      Work work = context.getBean(Work.class);
      fact("async", work.elsewhere().get(60, SECONDS).replaceAll("\\d+", ""));
      fact("job", Work.SCHEDULER.get(60, SECONDS));
      String port = context.getEnvironment().getProperty("local.server.port");
      for (String path : port == null ? List.<String>of() : List.of("health", "beans")) {
        URL url = URI.create("http://127.0.0.1:" + port + "/actuator/" + path).toURL();
        fact(path, ((HttpURLConnection) url.openConnection()).getResponseCode());
      }
    }
  }

  static void fact(String name, Object value) {
    System.out.println("FACT " + name + "=" + value);
  }
}
