package dev.punctual.spring.internal.run.runner;

import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * The code of a job, as far as it bears on transactions.
 *
 * @param type the class of its bean; that of tasks for one that was added through {@code Jobs}
 * @param advice what a call of the method passes in the bean's proxy, the outermost first
 * @param obstacle why no transaction can be put around all of its work, with the remedy; null if
 *     one can
 */
public record JobCode(
    Class<?> type, Method method, List<Object> advice, @Nullable String obstacle) {
  public static final JobCode TASK =
      new JobCode(Runnable.class, ClassUtils.getMethod(Runnable.class, "run"), List.of(), null);
}
