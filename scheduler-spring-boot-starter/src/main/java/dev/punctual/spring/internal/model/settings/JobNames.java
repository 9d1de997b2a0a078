package dev.punctual.spring.internal.model.settings;

import java.util.Collection;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** How the names of jobs and properties are matched. */
public final class JobNames {
  /** What every task that is not a job is called in logs and meters. */
  public static final String UNNAMED = "unnamed";

  /**
   * The tag under which a job's name goes into meters. Prometheus and its Pushgateway keep {@code
   * job} for themselves.
   */
  public static final String TAG = "job.name";

  /** No job has a longer name, so nothing longer is compared or repeated in a message. */
  private static final int LONGEST = 200;

  private static final Pattern SEPARATORS = Pattern.compile("[^\\p{L}\\p{N}]");

  private static final Pattern ALLOWED = Pattern.compile("[._-]*[\\p{L}\\p{N}][\\p{L}\\p{N}._-]*");
  private static final Pattern ALLOWED_KEY = Pattern.compile("[\\p{L}\\p{N}._-]{1,100}");

  private JobNames() {}

  /** Returns the name of a job or a family, unless it is not allowed. */
  public static String checked(String name, String what) {
    if (name.length() > 100 || !ALLOWED.matcher(name).matches() || key(name).equals(UNNAMED)) {
      throw new IllegalArgumentException(
          "\""
              + quote(name)
              + "\" cannot name a "
              + what
              + ". Use up to 100 letters, digits, dots, dashes and underscores, with at least one letter or digit, other than \"unnamed\"");
    }
    return name;
  }

  public static boolean isKey(String key) {
    return ALLOWED_KEY.matcher(key).matches();
  }

  /** Returns the key of a family's member, unless it is not allowed. */
  public static String checkedKey(String key) {
    if (!isKey(key)) {
      throw new IllegalArgumentException(
          "\""
              + quote(key)
              + "\" cannot name a member of a family. Use up to 100 letters, digits, dots, dashes and underscores");
    }
    return key;
  }

  /** Returns what all spellings of a name share: its letters and digits, in lower case. */
  public static String key(String name) {
    return SEPARATORS.matcher(name).replaceAll("").toLowerCase(Locale.ROOT);
  }

  /**
   * Tells whether two spellings with one {@link #key} also split it into the same parts, as {@code
   * tenant-7.sync} and {@code TENANT7.SYNC} do, but {@code sync.12.3} and {@code sync.1.23} do not.
   */
  public static boolean haveSameParts(String first, String second) {
    Breaks one = Breaks.in(first);
    Breaks other = Breaks.in(second);
    return other.possible.containsAll(one.certain) && one.possible.containsAll(other.certain);
  }

  /** Returns a name for a message, cut short if it cannot be one. */
  public static String quote(String name) {
    return name.length() <= LONGEST
        ? name
        : name.substring(0, 40) + "... (" + name.length() + " characters)";
  }

  /**
   * Returns a candidate that the name is the start of, or else the one that is the fewest edits
   * away.
   */
  public static Optional<String> nearest(String name, Collection<String> candidates) {
    if (name.length() > LONGEST) {
      return Optional.empty();
    }
    String key = key(name);
    return candidates.stream()
        .map(other -> Map.entry(other, distance(key, key(other))))
        .min(Map.Entry.<String, Integer>comparingByValue().thenComparing(Map.Entry::getKey))
        .map(Map.Entry::getKey);
  }

  private static int distance(String from, String to) {
    if (to.startsWith(from)) {
      return 0;
    }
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

  /**
   * Where a name is split, counted in letters and digits.
   *
   * @param certain at a dot, or at any separator between two digits
   * @param possible at any separator, at a capital, and between a letter and a digit
   */
  private record Breaks(Set<Integer> certain, Set<Integer> possible) {
    static Breaks in(String name) {
      Breaks breaks = new Breaks(new HashSet<>(), new HashSet<>());
      int count = 0;
      int last = -1;
      for (int i = 0; i < name.length(); i++) {
        char next = name.charAt(i);
        if (!Character.isLetterOrDigit(next)) {
          continue;
        }
        if (last >= 0) {
          char before = name.charAt(last);
          String gap = name.substring(last + 1, i);
          boolean digits = Character.isDigit(before) && Character.isDigit(next);
          if (gap.contains(".") || (digits && !gap.isEmpty())) {
            breaks.certain.add(count);
          }
          if (!gap.isEmpty()
              || Character.isDigit(before) != Character.isDigit(next)
              || (Character.isLowerCase(before) && Character.isUpperCase(next))) {
            breaks.possible.add(count);
          }
        }
        last = i;
        count++;
      }
      return breaks;
    }
  }
}
