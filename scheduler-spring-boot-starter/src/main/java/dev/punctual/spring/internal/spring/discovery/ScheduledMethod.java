package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.spring.properties.AnnotatedSettings;
import dev.punctual.spring.jobs.PunctualJob;
import dev.punctual.spring.jobs.SkipReason;
import java.lang.reflect.Method;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.KotlinDetector;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Scheduled;

/** One {@code Scheduled} method of one bean. Guarded by the monitor of {@link ScheduledMethods}. */
final class ScheduledMethod {

  final String beanName;
  final Class<?> type;
  final Method method;
  final Set<Scheduled> annotations;
  final AnnotatedSettings settings;

  /** Fixed when the job is first scheduled. A Kotlin method keeps its suffix in the stored name. */
  @Nullable JobName names;

  ScheduledMethod(String beanName, Class<?> type, Method method, Set<Scheduled> annotations) {
    this.beanName = beanName;
    this.type = type;
    this.method = method;
    this.annotations = annotations;
    MergedAnnotation<PunctualJob> own =
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
            .get(PunctualJob.class);
    this.settings =
        own.isPresent() ? AnnotatedSettings.of(toString(), own) : AnnotatedSettings.NONE;
  }

  @Override
  public String toString() {
    return type.getName() + "." + sourceName();
  }

  /** Kotlin appends its module to the name of an internal function, as in {@code send$shop}. */
  String sourceName() {
    int suffix = method.getName().indexOf('$');
    return suffix > 0 && KotlinDetector.isKotlinType(method.getDeclaringClass())
        ? method.getName().substring(0, suffix)
        : method.getName();
  }

  String shortPrefix() {
    return (type.isAnonymousClass() ? plainBeanName() : type.getSimpleName()) + ".";
  }

  String longPrefix() {
    return type.getSimpleName() + "-" + plainBeanName() + ".";
  }

  private String plainBeanName() {
    return beanName.replaceAll("[^\\p{L}\\p{N}]+", "-");
  }

  /** ShedLock's aspect has only one reason not to call a method. */
  SkipReason whenDeclined() {
    return MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
            .isPresent("net.javacrumbs.shedlock.spring.annotation.SchedulerLock")
        ? SkipReason.LOCKED
        : SkipReason.DECLINED;
  }
}
