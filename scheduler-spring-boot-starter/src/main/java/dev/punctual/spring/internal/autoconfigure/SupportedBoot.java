package dev.punctual.spring.internal.autoconfigure;

import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * Stops an application on a Boot that is too old. As an initializer it comes before anything that
 * would fail there with a missing class, or ignore the settings of jobs.
 */
final class SupportedBoot implements ApplicationContextInitializer<ConfigurableApplicationContext> {
  @Override
  public void initialize(ConfigurableApplicationContext context) {
    check(SpringBootVersion.getVersion());
  }

  static void check(String version) {
    if (version.matches("([12]\\.\\d+|3\\.[0-3])\\..*")) {
      throw new IllegalStateException(
          "Punctual needs Spring Boot 3.5 or 4, but this application has "
              + version
              + ". Upgrade Boot, or remove dev.punctual:scheduler-spring-boot-starter");
    }
  }
}
