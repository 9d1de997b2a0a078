package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.internal.support.Records;
import dev.punctual.spring.internal.support.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns the API's records into what the endpoint writes. A field has its component's name, and that
 * of a duration ends in {@code Millis}.
 */
final class Json {
  private Json() {}

  /** Returns a record's fields, to which more can be added. */
  static Map<String, @Nullable Object> fieldsOf(Object value) {
    Record record = (Record) value;
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    for (String name : Records.namesOf(record.getClass())) {
      json.put(
          Records.typeOf(record, name) == Duration.class ? name + "Millis" : name,
          of(Records.get(record, name)));
    }
    return json;
  }

  static @Nullable Object of(@Nullable Object value) {
    if (value instanceof Record) {
      return fieldsOf(value);
    }
    if (value instanceof Collection<?> values) {
      return values.stream().map(Json::of).toList();
    }
    if (value instanceof Map<?, ?> map) {
      Map<Object, @Nullable Object> json = new LinkedHashMap<>();
      map.forEach((key, each) -> json.put(requireNonNull(of(key)), of(each)));
      return json;
    }
    if (value instanceof Instant instant) {
      return Instant.ofEpochMilli(instant.plusNanos(500_000).toEpochMilli()).toString();
    }
    if (value instanceof Duration duration) {
      return millis(duration);
    }
    return value instanceof Enum<?> constant ? Words.of(constant) : value;
  }

  static double millis(Duration duration) {
    return MICROSECONDS.convert(duration) / 1000.0;
  }
}
