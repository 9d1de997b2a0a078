package dev.punctual.benchmarks;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A panel of bars for each row, two panels abreast, as SVG. Each panel has its own linear scale.
 */
final class Chart {
  private static final int PANEL_WIDTH = 440;
  private static final int PANEL_HEIGHT = 190;
  private static final int LABEL_WIDTH = 120;
  private static final int LONGEST_BAR = 260;
  private static final int TOP = 40;

  private Chart() {}

  static String of(List<Report.Row> rows) {
    int height = TOP + (rows.size() + 1) / 2 * PANEL_HEIGHT;
    StringBuilder svg = new StringBuilder();
    line(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='13' fill='#1c2430'>",
        2 * PANEL_WIDTH,
        height);
    line(svg, "<rect width='100%%' height='100%%' fill='#fff'/>");
    line(
        svg,
        "<text x='16' y='24' font-size='15' font-weight='bold'>Time to schedule one timeout and cancel another; shorter is better</text>");
    for (int i = 0; i < rows.size(); i++) {
      panel(svg, rows.get(i), i % 2 * PANEL_WIDTH, TOP + i / 2 * PANEL_HEIGHT);
    }
    return svg.append("</svg>\n").toString();
  }

  private static void panel(StringBuilder svg, Report.Row row, int left, int top) {
    line(svg, "<text x='%d' y='%d' font-weight='bold'>%s</text>", left + 16, top + 16, row.title());
    double longest = row.figures().values().stream().reduce(0.0, Math::max);
    int y = top + 28;
    for (Map.Entry<Contender, Double> bar : row.figures().entrySet()) {
      Contender contender = bar.getKey();
      String colour =
          contender.isPunctual() ? "#2563eb" : contender == Contender.FLOOR ? "#dde2e9" : "#9aa5b4";
      long width = Math.round(LONGEST_BAR * bar.getValue() / longest);
      line(
          svg,
          "<text x='%d' y='%d' text-anchor='end'>%s</text>",
          left + LABEL_WIDTH - 8,
          y + 12,
          contender.label);
      line(
          svg,
          "<rect x='%d' y='%d' width='%d' height='15' fill='%s'/>",
          left + LABEL_WIDTH,
          y,
          width,
          colour);
      line(
          svg,
          "<text x='%d' y='%d'>%s</text>",
          left + LABEL_WIDTH + width + 6,
          y + 12,
          Report.format(bar.getValue()));
      y += 21;
    }
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static void line(StringBuilder svg, String format, Object... arguments) {
    svg.append(String.format(Locale.ROOT, format, arguments)).append('\n');
  }
}
