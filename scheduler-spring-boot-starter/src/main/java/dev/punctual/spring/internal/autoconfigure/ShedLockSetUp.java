package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.cluster.shedlock.LockStoreFinder;
import dev.punctual.spring.internal.cluster.shedlock.ShedLockGates;
import dev.punctual.spring.internal.run.runner.ClusterLocks;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import net.javacrumbs.shedlock.core.LockProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Makes the locks of ShedLock. Its classes are loaded only once this is called. */
final class ShedLockSetUp {
  private ShedLockSetUp() {}

  static ClusterLocks locksFor(
      ClusterWiring cluster,
      JobConfiguration configuration,
      Schedulers schedulers,
      ConfigurableListableBeanFactory beans) {
    boolean canMakeProvider =
        ClassUtils.isPresent(
            "net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider",
            beans.getBeanClassLoader());
    LockStoreFinder.Application application =
        new LockStoreFinder.Application(
            cluster.ids,
            beans.getBeanProvider(LockProvider.class),
            cluster::database,
            canMakeProvider,
            schedulers::runDecorated);
    return new ShedLockGates(
        new LockStoreFinder(
            application, cluster.threads.newCalls(), cluster.threads.isOnVirtualTime()),
        configuration::hasOncePerClusterJobIn);
  }
}
