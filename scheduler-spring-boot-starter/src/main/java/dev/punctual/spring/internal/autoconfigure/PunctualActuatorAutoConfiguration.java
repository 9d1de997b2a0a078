package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.observe.actuator.BodyLimit;
import dev.punctual.spring.internal.observe.actuator.Boot3HealthIndicator;
import dev.punctual.spring.internal.observe.actuator.CsrfHeader;
import dev.punctual.spring.internal.observe.actuator.JobHealth;
import dev.punctual.spring.internal.observe.actuator.JobViews;
import dev.punctual.spring.internal.observe.actuator.Page;
import dev.punctual.spring.internal.observe.actuator.PunctualEndpoint;
import dev.punctual.spring.internal.observe.actuator.StrictBody;
import dev.punctual.spring.internal.observe.actuator.Views;
import dev.punctual.spring.internal.observe.actuator.WriteAccess;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.internal.spring.control.JobListeners;
import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.PropertiesEndpointAccessResolver;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.core.env.Environment;
import org.springframework.security.web.access.WebInvocationPrivilegeEvaluator;

/** Adds the endpoint and the health contributor, if the application has the actuator. */
@AutoConfiguration(after = PunctualAutoConfiguration.class)
@ConditionalOnBean(name = PunctualAutoConfiguration.SCHEDULERS)
public final class PunctualActuatorAutoConfiguration {
  private static final String BOOT_4_HEALTH =
      "org.springframework.boot.health.contributor.HealthIndicator";

  private static final String ENDPOINTS =
      "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint";
  private static final String SECURITY = "org.springframework.security.web.csrf.CsrfToken";

  PunctualActuatorAutoConfiguration() {}

  private static String pathIn(Environment environment) {
    return environment.getProperty("management.endpoints.web.path-mapping.punctual", "punctual");
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = {ENDPOINTS, "org.springframework.web.servlet.DispatcherServlet"})
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  static final class OnMvc {
    @Bean
    @ConditionalOnAvailableEndpoint(PunctualEndpoint.class)
    BodyLimit punctualBodyLimit(Environment environment) {
      return new BodyLimit(pathIn(environment));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static final class EndpointConfiguration {
    @Bean
    @ConditionalOnAvailableEndpoint
    PunctualEndpoint punctualEndpoint(
        Schedulers schedulers,
        JobCatalog catalog,
        Cluster cluster,
        ClusterGuard guard,
        JobListeners listeners,
        ObjectProvider<EndpointAccessResolver> access,
        ObjectProvider<WriteAccess> security,
        Environment environment) {
      boolean writable =
          isWritable(
              access.getIfUnique(() -> new PropertiesEndpointAccessResolver(environment)),
              environment);
      String application = environment.getProperty("spring.application.name", "");

      Function<@Nullable String, CatalogJobs> jobsFor =
          user -> new CatalogJobs(catalog, schedulers, () -> cluster, listeners, user);
      Views views =
          new Views(
              schedulers,
              jobsFor.apply(null),
              catalog,
              cluster,
              guard.straySettings(),
              application,
              writable ? security.getIfUnique(() -> WriteAccess.UNLESS_SIGNED_IN) : null);
      return new PunctualEndpoint(
          jobsFor,
          views,
          new JobViews(jobsFor.apply(null), catalog, views),
          new Page(pathIn(environment)));
    }

    /**
     * Boot grants full access to an endpoint that is merely enabled, or by a default for all.
     * Neither shows that anybody meant jobs to be changed, so only the endpoint's own property
     * does.
     */
    private static boolean isWritable(EndpointAccessResolver resolver, Environment environment) {
      return resolver.accessFor(EndpointId.of(PunctualEndpoint.ID), Access.READ_ONLY)
              == Access.UNRESTRICTED
          && (!(resolver instanceof PropertiesEndpointAccessResolver)
              || environment.containsProperty("management.endpoint.punctual.access"));
    }

    @Bean
    @ConditionalOnAvailableEndpoint(PunctualEndpoint.class)
    StrictBody punctualStrictBody() {
      return new StrictBody();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = {ENDPOINTS, SECURITY})
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  static final class SecuredServlets {
    @Bean
    CsrfHeader.OnServlets punctualCsrfHeader() {
      return new CsrfHeader.OnServlets();
    }

    @Bean
    WriteAccess punctualWriteAccess(ObjectProvider<WebInvocationPrivilegeEvaluator> rules) {
      return new WriteAccess.OnServlets(rules);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = {ENDPOINTS, SECURITY})
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  static final class SecuredWebFlux {
    @Bean
    @ConditionalOnAvailableEndpoint(PunctualEndpoint.class)
    CsrfHeader.OnWebFlux punctualCsrfFilter() {
      return new CsrfHeader.OnWebFlux();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = BOOT_4_HEALTH)
  @Conditional(JobHealth.Enabled.class)
  static final class Boot4HealthConfiguration {
    @Bean
    @ConditionalOnMissingBean(name = "punctualHealthIndicator")
    HealthIndicator punctualHealthIndicator(
        Schedulers schedulers,
        JobCatalog catalog,
        ObjectProvider<Cluster> cluster,
        PropertyReader properties) {
      JobHealth health =
          new JobHealth(
              schedulers,
              catalog,
              () -> cluster.getObject().wentBackAt(),
              properties.properties().health().maxOverdue());
      return () -> {
        JobHealth.Report report = health.check();
        return report == null
            ? null
            : Health.status(report.status()).withDetails(report.details()).build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = Boot3HealthIndicator.INDICATOR)
  @ConditionalOnMissingClass(BOOT_4_HEALTH)
  @Conditional(JobHealth.Enabled.class)
  @ImportRuntimeHints(Boot3HealthIndicator.Hints.class)
  static final class Boot3HealthConfiguration {
    @Bean
    @ConditionalOnMissingBean(name = "punctualHealthIndicator")
    Boot3HealthIndicator punctualHealthIndicator(
        Schedulers schedulers,
        JobCatalog catalog,
        ObjectProvider<Cluster> cluster,
        PropertyReader properties) {
      return new Boot3HealthIndicator(
          new JobHealth(
              schedulers,
              catalog,
              () -> cluster.getObject().wentBackAt(),
              properties.properties().health().maxOverdue()));
    }
  }
}
