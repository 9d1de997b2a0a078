package dev.punctual.spring.internal.support;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.RecordComponent;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.util.ReflectionUtils;

/** Reads and makes records by the names of their components, so that none is copied by position. */
public final class Records {
  private static final ClassValue<Map<String, RecordComponent>> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected Map<String, RecordComponent> computeValue(Class<?> type) {
          Map<String, RecordComponent> byName = new LinkedHashMap<>();
          for (RecordComponent component : type.getRecordComponents()) {
            ReflectionUtils.makeAccessible(component.getAccessor());
            byName.put(component.getName(), component);
          }
          return byName;
        }
      };

  private Records() {}

  /** Returns the names of a record's components, in their order. */
  public static Set<String> namesOf(Class<? extends Record> type) {
    return COMPONENTS.get(type).keySet();
  }

  /** Returns the declared type of a component. */
  public static Class<?> typeOf(Record record, String name) {
    return requireNonNull(COMPONENTS.get(record.getClass()).get(name)).getType();
  }

  /** Returns a component's value, or null if the record has no such component. */
  public static @Nullable Object get(Record record, String name) {
    RecordComponent component = COMPONENTS.get(record.getClass()).get(name);
    return component == null ? null : ReflectionUtils.invokeMethod(component.getAccessor(), record);
  }

  /** Makes a record of the values that a function gives for the names of its components. */
  public static <T extends Record> T create(
      Class<T> type, Function<String, @Nullable Object> values) {
    return BeanUtils.instantiateClass(
        BeanUtils.getResolvableConstructor(type), namesOf(type).stream().map(values).toArray());
  }
}
