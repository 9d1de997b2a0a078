package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The results as Markdown. */
final class Report {
  record Row(String workload, String title, Map<Contender, List<Double>> forks) {
    void add(Contender contender, double figure) {
      forks.computeIfAbsent(contender, any -> new ArrayList<>()).add(figure);
    }

    /** Returns the median of each contender's forks. */
    Map<Contender, Double> figures() {
      Map<Contender, Double> medians = new EnumMap<>(Contender.class);
      forks.forEach(
          (contender, all) ->
              medians.put(
                  contender,
                  Probes.quantile(all.stream().mapToDouble(each -> each).toArray(), 0.5)));
      return medians;
    }

    String cell(Contender contender) {
      List<Double> all = forks.get(contender);
      return all == null
          ? ""
          : " %s <sub>%s–%s</sub>"
              .formatted(
                  format(requireNonNull(figures().get(contender))),
                  format(Collections.min(all)),
                  format(Collections.max(all)));
    }
  }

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
        table.append(row.cell(column)).append(" |");
      }
      row.figures().entrySet().stream()
          .filter(entry -> !entry.getKey().isPunctual() && entry.getKey() != Contender.FLOOR)
          .mapToDouble(Map.Entry::getValue)
          .min()
          .ifPresent(best -> table.append(' ').append(format(best == own ? 1 : best / own)));
      table.append(" |\n");
    }
    return table.toString();
  }
}
