package dev.punctual.spring.jobs;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** How the names of jobs and properties are matched. */
public final class JobNames {
  /** What every task that is not a job is called in logs and meters. */
  public static final String UNNAMED = "unnamed";

  private static final Pattern SEPARATORS = Pattern.compile("[^\\p{L}\\p{N}]");

  private JobNames() {}

  /** Returns what all spellings of a name share: its letters and digits, in lower case. */
  public static String key(String name) {
    return SEPARATORS.matcher(name).replaceAll("").toLowerCase(Locale.ROOT);
  }

  /**
   * Returns a candidate that the name is the start of, or else the one that is the fewest edits
   * away.
   */
  public static Optional<String> nearest(String name, Collection<String> candidates) {
    String key = key(name);
    return candidates.stream()
        .sorted()
        .min(
            Comparator.comparingInt(
                other -> key(other).startsWith(key) ? 0 : edits(key, key(other))));
  }

  private static int edits(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < to.length(); j++) {
        int replace = diagonal + (from.charAt(i) == to.charAt(j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(replace, 1 + Math.min(row[j], diagonal));
      }
    }
    return row[to.length()];
  }
}
