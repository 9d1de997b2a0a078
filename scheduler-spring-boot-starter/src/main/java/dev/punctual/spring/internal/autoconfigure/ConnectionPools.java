package dev.punctual.spring.internal.autoconfigure;

import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.jdbc.metadata.CompositeDataSourcePoolMetadataProvider;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadata;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider;

/**
 * Knows the sizes of the application's connection pools. It never makes a data source, which may be
 * lazy or may itself need the scheduler; it sees each one as that is made.
 */
final class ConnectionPools implements BeanPostProcessor, AopInfrastructureBean {
  /** The size of Boot's default pool, which stands in for one that is not known yet. */
  private static final int USUAL_SIZE = 10;

  /** The pool behind a bean. */
  record Size(String bean, int connections, boolean isAssumed) {
    @Override
    public String toString() {
      return "the DataSource '"
          + bean
          + (isAssumed ? "' has not been made yet, and is taken to have " : "' has ")
          + connections
          + (connections == 1 ? " connection" : " connections");
    }
  }

  private final ConfigurableListableBeanFactory beans;
  private final Map<String, DataSource> made = new ConcurrentHashMap<>();

  // Both are set once, when the singletons are there.
  private volatile @Nullable DataSourcePoolMetadataProvider metadata;
  private volatile Runnable whenChanged = () -> {};

  ConnectionPools(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    if (bean instanceof DataSource source && made.put(beanName, source) == null) {
      whenChanged.run();
    }
    return bean;
  }

  /** Reads real sizes from now on, and calls back for each data source that is made later. */
  void startReading(Runnable whenChanged) {
    this.metadata =
        new CompositeDataSourcePoolMetadataProvider(
            beans.getBeanProvider(DataSourcePoolMetadataProvider.class).orderedStream().toList());
    this.whenChanged = whenChanged;
  }

  /** Returns the smallest pool, since any job may use any of them. */
  Optional<Size> smallest() {
    return Stream.of(
            BeanFactoryUtils.beanNamesForTypeIncludingAncestors(
                beans, DataSource.class, true, false))
        // A scoped proxy would make its target when asked, and that target is listed itself.
        .filter(name -> !beans.containsBean(ScopedProxyUtils.getTargetBeanName(name)))
        .map(this::sizeOf)
        .flatMap(Optional::stream)
        .min(Comparator.comparingInt(Size::connections));
  }

  /** Returns nothing for a data source that is no pool, or has no limit. */
  private Optional<Size> sizeOf(String name) {
    DataSourcePoolMetadataProvider provider = metadata;
    DataSource source = provider == null ? null : existing(name, beans);
    if (provider == null || source == null) {
      return Optional.of(new Size(name, USUAL_SIZE, true));
    }
    return Optional.ofNullable(provider.getDataSourcePoolMetadata(source))
        .map(DataSourcePoolMetadata::getMax)
        .filter(connections -> connections > 0)
        .map(connections -> new Size(name, connections, false));
  }

  /**
   * A post-processor does not see the beans of a parent, or those that were registered ready-made.
   */
  private @Nullable DataSource existing(String name, @Nullable BeanFactory factory) {
    if (made.containsKey(name) || !(factory instanceof ConfigurableListableBeanFactory context)) {
      return made.get(name);
    }
    return context.containsSingleton(name) && context.getBean(name) instanceof DataSource source
        ? source
        : existing(name, context.getParentBeanFactory());
  }
}
