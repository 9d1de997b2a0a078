package dev.punctual.spring.internal.spring.properties;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.core.env.PropertySource;
import org.springframework.mock.env.MockEnvironment;

class PropertyReaderTest {
  private final MockEnvironment environment = new MockEnvironment();

  @Test
  void withNoPropertyTheDefaultsAreThoseThatBindingWouldGive() {
    PunctualProperties unbound = new PropertyReader(environment).properties();

    environment.setProperty("punctual.enabled", "true");

    assertThat(new PropertyReader(environment).properties())
        .isNotSameAs(unbound)
        .isEqualTo(unbound);
  }

  @Test
  void aSourceThatCannotListItsNamesIsStillRead() {
    environment
        .getPropertySources()
        .addLast(
            new PropertySource<Object>("unlisted") {
              @Override
              public Object getProperty(String name) {
                return name.equals("punctual.pool.keep-alive") ? "7s" : null;
              }
            });

    assertThat(new PropertyReader(environment).properties().pool().keepAlive())
        .isEqualTo(Duration.ofSeconds(7));
  }
}
