package dev.punctual.spring.jobs;

import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * One {@code @Scheduled} method of one bean. Guarded by the monitor of {@link ScheduledMethods}.
 */
final class Declaration {
  final String beanName;
  final String method;
  final Set<Scheduled> annotations;
  private final Class<?> type;

  /** The class of the bean's JDK proxy, if it has one, which is all that a reactive job reveals. */
  private final Class<?> exposedType;

  /** Fixed when the job is first scheduled. */
  @Nullable String name;

  private @Nullable WeakReference<Object> owner;

  Declaration(
      String beanName,
      Class<?> type,
      Class<?> exposedType,
      String method,
      Set<Scheduled> annotations) {
    this.beanName = beanName;
    this.type = type;
    this.exposedType = exposedType;
    this.method = method;
    this.annotations = annotations;
  }

  boolean isSameAs(Declaration other) {
    return beanName.equals(other.beanName) && method.equals(other.method);
  }

  boolean describes(Class<?> beanType, Method beanMethod) {
    return (type == beanType || exposedType == beanType) && method.equals(beanMethod.getName());
  }

  /** Returns whether the instance is this declaration's, which the first one to ask becomes. */
  boolean takeOwner(Object instance) {
    if (owner == null) {
      owner = new WeakReference<>(instance);
    }
    return owner.refersTo(instance);
  }

  String shortName() {
    return (type.isAnonymousClass() ? plainBeanName() : type.getSimpleName()) + "." + method;
  }

  String longName() {
    return type.getSimpleName() + "-" + plainBeanName() + "." + method;
  }

  private String plainBeanName() {
    return beanName.replaceAll("[^\\p{L}\\p{N}]+", "-");
  }
}
