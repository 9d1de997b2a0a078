package dev.punctual.spring.dropin;

import dev.punctual.spring.testing.Apps;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ConfigurableApplicationContext;

/** Applications whose jobs run on Punctual, or on Spring's own scheduler. */
final class EitherScheduler {
  private EitherScheduler() {}

  static ApplicationContextRunner app(boolean punctual, String... properties) {
    return Apps.scheduling(properties).withPropertyValues("punctual.enabled=" + punctual);
  }

  static ConfigurableApplicationContext start(boolean punctual, Class<?>... sources) {
    return Apps.full(sources).web(WebApplicationType.NONE).run("--punctual.enabled=" + punctual);
  }
}
