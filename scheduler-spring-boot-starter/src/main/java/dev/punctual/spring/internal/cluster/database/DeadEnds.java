package dev.punctual.spring.internal.cluster.database;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/**
 * The ways to a database on which Punctual's tables were not found. None is tried again for a
 * minute, since its server would log a failed statement each time.
 */
final class DeadEnds {
  /** The SQL states of a table that is missing or forbidden, on all four databases. */
  private static final Pattern UNREACHABLE = Pattern.compile("42(?!P05).*|3F000|90079|90096");

  private static final long SKIP_NANOS = MINUTES.toNanos(1);

  private final Map<Object, Long> untilNanos = new ConcurrentHashMap<>();

  /** Tells whether a statement has failed because it could not reach its table. */
  static boolean isShownBy(SQLException failure) {
    return UNREACHABLE.matcher(String.valueOf(failure.getSQLState())).matches();
  }

  void add(Object way) {
    untilNanos.put(way, System.nanoTime() + SKIP_NANOS);
  }

  boolean has(Object way) {
    return untilNanos.computeIfPresent(
            way, (any, until) -> until - System.nanoTime() > 0 ? until : null)
        != null;
  }
}
