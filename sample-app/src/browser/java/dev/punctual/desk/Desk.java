package dev.punctual.desk;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneId;
import java.util.concurrent.locks.LockSupport;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.tomcat.autoconfigure.actuate.web.server.TomcatReactiveManagementContextAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.HttpStatusEntryPoint;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.server.SecurityWebFilterChain;

/** An application with no job of its own, whose clock is two minutes behind and in Tokyo. */
// WebFlux is to run on Netty, although Tomcat is there too.
@EnableAutoConfiguration(
    exclude = {
      TomcatReactiveWebServerAutoConfiguration.class,
      TomcatReactiveManagementContextAutoConfiguration.class
    })
@Import({Desk.PageSecurity.class, Desk.OnServlets.class, Desk.OnWebFlux.class})
public class Desk {
  public static final Clock CLOCK =
      Clock.offset(Clock.system(ZoneId.of("Asia/Tokyo")), Duration.ofMinutes(-2));

  /**
   * The property {@code security} is {@code none}, {@code session}, {@code spa} or {@code tokens}.
   */
  public static ConfigurableApplicationContext start(String... properties) {
    return new SpringApplicationBuilder(Desk.class)
        .registerShutdownHook(false)
        .properties(
            "spring.config.name=none",
            "spring.main.banner-mode=off",
            "server.address=127.0.0.1",
            "server.port=0",
            "server.shutdown=immediate",
            "spring.lifecycle.timeout-per-shutdown-phase=100ms",
            "spring.security.user.password=secret",
            "spring.security.user.roles=OPS",
            "logging.level.dev.punctual=off",
            "management.endpoints.web.exposure.include=punctual",
            "management.endpoint.punctual.access=unrestricted",
            "security=none")
        .properties(properties)
        .run();
  }

  /** Runs one node of a cluster, whose job {@code export} hangs and holds up {@code bill}. */
  public static void main(String[] properties) {
    ConfigurableApplicationContext node = start(properties);
    Jobs jobs = node.getBean(Jobs.class);
    JobSchedule yearly = JobSchedule.cron("0 0 4 1 7 *");
    jobs.schedule(
        "export",
        yearly,
        () -> {
          JobRun.current().orElseThrow().progress(3, 10);
          LockSupport.parkNanos(Duration.ofHours(1).toNanos());
        });
    jobs.schedule("bill", yearly, () -> {});
    System.out.println("READY " + node.getEnvironment().getProperty("local.server.port") + ".");
  }

  /**
   * This is the set-up in the docs for a load balancer, or an application that takes only tokens.
   */
  @ConditionalOnProperty(name = "security", havingValue = "tokens")
  static class PageSecurity {
    @Bean
    @Order(1)
    SecurityFilterChain punctualPage(HttpSecurity http) throws Exception {
      return http.securityMatcher("/actuator/punctual/**")
          .authorizeHttpRequests(
              requests ->
                  requests
                      .requestMatchers(HttpMethod.GET)
                      .hasAnyRole("OPS", "VIEWER")
                      .anyRequest()
                      .hasRole("OPS"))
          .httpBasic(Customizer.withDefaults())
          .csrf(
              csrf ->
                  csrf.csrfTokenRepository(new CookieCsrfTokenRepository())
                      .ignoringRequestMatchers(
                          request ->
                              request.getHeader("Authorization") != null
                                  && request.getHeader("Origin") == null))
          .build();
    }

    @Bean
    UserDetailsService users() {
      return new InMemoryUserDetailsManager(
          User.withUsername("user").password("{noop}secret").roles("OPS").build(),
          User.withUsername("viewer").password("{noop}secret").roles("VIEWER").build());
    }
  }

  @Bean
  ThreadPoolTaskSchedulerCustomizer clock() {
    return scheduler -> scheduler.setClock(CLOCK);
  }

  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  static class OnServlets {
    /** A sign-in with a form and a session, unless the property says otherwise. */
    @Bean
    SecurityFilterChain security(HttpSecurity http, @Value("${security}") String kind)
        throws Exception {
      if (kind.equals("none")) {
        return http.csrf(csrf -> csrf.disable()).build();
      }
      if (kind.equals("tokens")) {
        // Like a resource server, it answers a browser with an empty 401.
        return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
            .exceptionHandling(
                errors ->
                    errors.authenticationEntryPoint(
                        new HttpStatusEntryPoint(HttpStatus.UNAUTHORIZED)))
            .build();
      }
      http.authorizeHttpRequests(
              requests ->
                  requests
                      .requestMatchers("/actuator/punctual/**")
                      .hasRole("OPS")
                      .anyRequest()
                      .authenticated())
          .formLogin(Customizer.withDefaults())
          .httpBasic(Customizer.withDefaults())
          .csrf(
              csrf ->
                  csrf.ignoringRequestMatchers(
                      request ->
                          request.getHeader("Authorization") != null
                              && request.getHeader("Origin") == null));
      if (kind.equals("spa")) {
        http.csrf(csrf -> csrf.spa());
      }
      return http.headers(
              headers ->
                  headers.contentSecurityPolicy(
                      policy -> policy.policyDirectives("default-src 'self'; img-src data:")))
          .build();
    }
  }

  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  static class OnWebFlux {
    @Bean
    SecurityWebFilterChain reactiveSecurity(ServerHttpSecurity http) {
      return http.authorizeExchange(exchanges -> exchanges.anyExchange().hasRole("OPS"))
          .formLogin(Customizer.withDefaults())
          .build();
    }
  }
}
