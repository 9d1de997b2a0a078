package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.util.ClassUtils;

/**
 * Implements Boot 3's {@code HealthIndicator}, which this jar cannot be compiled against, by proxy.
 */
public final class Boot3HealthIndicator implements FactoryBean<Object>, InvocationHandler {
  public static final String INDICATOR = "org.springframework.boot.actuate.health.HealthIndicator";
  private static final String BUILDER = "org.springframework.boot.actuate.health.Health$Builder";

  private final JobHealth health;

  public Boot3HealthIndicator(JobHealth health) {
    this.health = health;
  }

  @Override
  public Class<?> getObjectType() {
    return ClassUtils.resolveClassName(INDICATOR, getClass().getClassLoader());
  }

  @Override
  public Object getObject() {
    return Proxy.newProxyInstance(
        getClass().getClassLoader(), new Class<?>[] {getObjectType()}, this);
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments)
      throws ReflectiveOperationException {
    return switch (method.getName()) {
      case "equals" -> proxy == requireNonNull(arguments)[0];
      case "hashCode" -> System.identityHashCode(proxy);
      case "toString" -> "Punctual's health indicator";
      // Boot asks getHealth(withDetails), whose default cannot pass on that there is none.
      default -> build(health.check(), arguments == null || (Boolean) arguments[0]);
    };
  }

  private @Nullable Object build(JobHealth.@Nullable Report report, boolean withDetails)
      throws ReflectiveOperationException {
    if (report == null) {
      return null;
    }
    Class<?> type = ClassUtils.forName(BUILDER, getClass().getClassLoader());
    Object builder = type.getConstructor().newInstance();
    type.getMethod("status", String.class).invoke(builder, report.status());
    type.getMethod("withDetails", Map.class)
        .invoke(builder, withDetails ? report.details() : Map.of());
    return type.getMethod("build").invoke(builder);
  }

  public static final class Hints implements RuntimeHintsRegistrar {
    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
      hints.proxies().registerJdkProxy(TypeReference.of(INDICATOR));
      hints
          .reflection()
          .registerType(TypeReference.of(INDICATOR), MemberCategory.INVOKE_PUBLIC_METHODS);
      hints
          .reflection()
          .registerType(
              TypeReference.of(BUILDER),
              MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS,
              MemberCategory.INVOKE_PUBLIC_METHODS);
    }
  }
}
