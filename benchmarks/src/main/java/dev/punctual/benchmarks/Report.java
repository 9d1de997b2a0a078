package dev.punctual.benchmarks;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The results as Markdown. */
final class Report {
  record Row(String workload, String title, Map<Contender, Double> figures) {}

  private Report() {}

  static String format(double figure) {
    return String.format(
        Locale.ROOT, figure >= 20 ? "%,.0f" : figure >= 2 ? "%.1f" : "%.2f", figure);
  }

  /** The first column is Punctual's. The last divides the best peer by it, so below 1 is a loss. */
  static String table(List<Row> rows, List<Contender> columns) {
    StringBuilder table = new StringBuilder("| Workload |");
    columns.forEach(column -> table.append(' ').append(column.label).append(" |"));
    table
        .append(" Best peer ÷ Punctual |\n|---|")
        .append("--:|".repeat(columns.size() + 1))
        .append('\n');
    for (Row row : rows) {
      Double own = row.figures().get(columns.get(0));
      if (own == null) {
        continue;
      }
      table.append("| ").append(row.title()).append(" |");
      for (Contender column : columns) {
        Double figure = row.figures().get(column);
        table.append(figure == null ? "" : " " + format(figure)).append(" |");
      }
      row.figures().entrySet().stream()
          .filter(entry -> !entry.getKey().isPunctual() && entry.getKey() != Contender.FLOOR)
          .mapToDouble(Map.Entry::getValue)
          .min()
          .ifPresent(best -> table.append(' ').append(format(best / own)));
      table.append(" |\n");
    }
    return table.toString();
  }
}
