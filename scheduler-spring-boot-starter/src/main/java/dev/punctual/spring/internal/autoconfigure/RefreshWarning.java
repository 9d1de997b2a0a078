package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.spring.properties.Values;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.core.env.Environment;

/**
 * Punctual reads its settings at start-up, so this says which of them a refresh has changed. It
 * compares resolved values, since a setting also changes when a property that it refers to does.
 */
final class RefreshWarning implements SmartApplicationListener, AopInfrastructureBean {
  static final String EVENT =
      "org.springframework.cloud.context.environment.EnvironmentChangeEvent";
  private static final Log LOG = LogFactory.getLog(PunctualAutoConfiguration.class);
  private static final ConfigurationPropertyName PREFIX = ConfigurationPropertyName.of("punctual");

  private record Setting(String name, String value) {}

  private final Environment environment;
  private final Map<String, Setting> atStartUp;

  RefreshWarning(Environment environment) {
    this.environment = environment;
    this.atStartUp = settings();
  }

  @Override
  public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
    return type.getName().equals(EVENT);
  }

  @Override
  public void onApplicationEvent(ApplicationEvent event) {
    Map<String, Setting> now = settings();
    Map<String, Setting> either = new HashMap<>(atStartUp);
    either.putAll(now);
    List<String> changed =
        either.keySet().stream()
            .filter(key -> !Objects.equals(valueOf(atStartUp.get(key)), valueOf(now.get(key))))
            .map(key -> requireNonNull(either.get(key)).name())
            .sorted()
            .toList();
    if (!changed.isEmpty()) {
      LOG.warn(
          "The change to "
              + changed
              + " needs a restart, because Punctual reads its settings at start-up. To pause or reschedule a job now, use Jobs or the actuator endpoint");
    }
  }

  private static @Nullable String valueOf(@Nullable Setting setting) {
    return setting == null ? null : setting.value();
  }

  /** Returns the settings by their letters and digits, so that their spelling does not matter. */
  private Map<String, Setting> settings() {
    Map<String, Setting> settings = new HashMap<>();
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource listed) {
        for (ConfigurationPropertyName name : listed.filter(PREFIX::isAncestorOf)) {
          ConfigurationProperty property = listed.getConfigurationProperty(name);
          if (property != null) {
            settings.putIfAbsent(
                JobNames.key(name.toString()),
                new Setting(name.toString(), comparable(property.getValue().toString())));
          }
        }
      }
    }
    return settings;
  }

  /** A random value is another at each reading, so it is compared as it was written. */
  private String comparable(String text) {
    PlaceholdersResolver placeholders = new PropertySourcesPlaceholdersResolver(environment);
    UnaryOperator<String> resolver = each -> String.valueOf(placeholders.resolvePlaceholders(each));
    return Values.isRandom(text, resolver) ? text : resolver.apply(text);
  }
}
