package dev.punctual.spring.internal.cluster.database;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Array;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Rows as one array for each column, with which PostgreSQL writes them all in one statement. It
 * would set up each statement of a JDBC batch anew, which costs about as much as the write itself.
 */
final class ColumnArrays {
  private static final Map<Class<?>, String> TYPES =
      Map.of(
          Long.class, "int8", Integer.class, "int4", Boolean.class, "bool", String.class, "text");

  private final List<String> columns;
  private final List<List<@Nullable Object>> rows;

  /** The type of each column that gets an array. One that has only nulls gets none. */
  private final Map<String, Class<?>> types = new LinkedHashMap<>();

  ColumnArrays(List<String> columns, List<List<@Nullable Object>> rows) {
    this.columns = columns;
    this.rows = rows;
    for (int place = 0; place < columns.size(); place++) {
      for (List<@Nullable Object> row : rows) {
        Object value = row.get(place);
        if (value != null) {
          types.put(columns.get(place), value.getClass());
          break;
        }
      }
    }
  }

  String insertInto(String table) {
    return "insert into %s (%s) select * from %s".formatted(table, names(), source());
  }

  /** Returns a statement that finds each row by its keys, and sets its other columns. */
  String update(String table, List<String> keys) {
    String assignments =
        columns.stream()
            .filter(column -> !keys.contains(column))
            .map(column -> column + (types.containsKey(column) ? " = v." + column : " = null"))
            .collect(joining(", "));
    // A plain "=" would let a plan from the time when the table was small read all of its index.
    String condition =
        keys.stream()
            .map(key -> "t." + key + " = any(array[v." + key + "])")
            .collect(joining(" and "));
    return "update %s t set %s from %s where %s".formatted(table, assignments, source(), condition);
  }

  void setParameters(PreparedStatement statement) throws SQLException {
    int parameter = 1;
    for (Map.Entry<String, Class<?>> column : types.entrySet()) {
      int place = columns.indexOf(column.getKey());
      // The driver sends an array in binary only if it has the type of its elements.
      @Nullable Object[] values = (Object[]) Array.newInstance(column.getValue(), rows.size());
      for (int row = 0; row < values.length; row++) {
        values[row] = rows.get(row).get(place);
      }
      statement.setArray(
          parameter++,
          statement.getConnection().createArrayOf(TYPES.get(column.getValue()), values));
    }
  }

  /** The casts are for a driver that is set to write its parameters into the statement's text. */
  private String source() {
    String arrays =
        types.values().stream()
            .map(type -> "cast(? as " + TYPES.get(type) + "[])")
            .collect(joining(", "));
    return "unnest(%s) v (%s)".formatted(arrays, names());
  }

  private String names() {
    return String.join(", ", types.keySet());
  }
}
