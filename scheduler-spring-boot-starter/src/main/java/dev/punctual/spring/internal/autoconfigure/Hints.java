package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.observe.actuator.Page;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.JobSnapshot;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.spring.properties.PunctualProperties;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobChange;
import java.lang.reflect.RecordComponent;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.TypeReference;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
import org.springframework.util.ClassUtils;

/** Tells a native image of each reflective call that Spring's own processing does not find. */
final class Hints extends BindableRuntimeHintsRegistrar {
  /** The classes whose presence switches an integration on. */
  private static final List<String> OPTIONAL =
      List.of(
          "org.slf4j.MDC",
          "org.mockito.Mockito",
          "org.springframework.transaction.support.TransactionSynchronizationManager",
          "com.zaxxer.hikari.HikariDataSource",
          "com.zaxxer.hikari.HikariCredentialsProvider",
          "org.apache.tomcat.jdbc.pool.DataSource",
          "net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider",
          "net.javacrumbs.shedlock.spring.annotation.SchedulerLock",
          "org.reactivestreams.Publisher",
          "reactor.core.publisher.Flux",
          "kotlinx.coroutines.reactor.MonoKt");

  /** The classes that have a method which is found by its name. */
  private static final List<String> CALLED_BY_NAME =
      List.of(
          "org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource",
          "org.springframework.orm.jpa.EntityManagerHolder",
          "org.hibernate.internal.AbstractSharedSessionContract",
          "net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider$Configuration$Builder",
          "net.javacrumbs.shedlock.provider.sql.SqlConfiguration$SqlConfigurationBuilder");

  Hints() {
    super(PunctualProperties.class, JobSettings.class);
  }

  @Override
  public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
    super.registerHints(hints, classLoader);
    registerComponents(hints, PunctualProperties.class);
    List.of(
            JobSettings.class,
            JobSnapshot.class,
            EndedRun.class,
            Gap.class,
            JobChange.class,
            Cluster.Node.class)
        .forEach(record -> registerComponents(hints, record));
    hints
        .reflection()
        .registerMethod(ClassUtils.getMethod(Runnable.class, "run"), ExecutableMode.INVOKE);
    hints.proxies().registerJdkProxy(TypeReference.of("java.sql.Connection"));
    CALLED_BY_NAME.forEach(
        name ->
            hints
                .reflection()
                .registerTypeIfPresent(classLoader, name, MemberCategory.INVOKE_DECLARED_METHODS));
    hints.resources().registerPattern("dev/punctual/store/*.sql");
    hints.resources().registerPattern(Page.FOLDER + "*");
    OPTIONAL.forEach(name -> hints.reflection().registerTypeIfPresent(classLoader, name));
  }

  /** {@link Class#getRecordComponents} needs every accessor. */
  private static void registerComponents(RuntimeHints hints, Class<?> record) {
    for (RecordComponent component : record.getRecordComponents()) {
      hints.reflection().registerMethod(component.getAccessor(), ExecutableMode.INVOKE);
      if (component.getType().isRecord()) {
        registerComponents(hints, component.getType());
      }
    }
  }
}
