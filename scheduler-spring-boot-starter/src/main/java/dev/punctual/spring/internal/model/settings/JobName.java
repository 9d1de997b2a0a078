package dev.punctual.spring.internal.model.settings;

import org.jspecify.annotations.Nullable;

/**
 * What a job is called.
 *
 * @param shown in logs and in its status
 * @param stored outside this process, as in the names of its locks, which no release may change
 * @param family the family that it is a member of, if any
 * @param ofMethod the name that it would have by its class and method, if it was given another
 */
public record JobName(
    String shown, String stored, @Nullable String family, @Nullable String ofMethod) {
  public JobName(String shown, String stored, @Nullable String family) {
    this(shown, stored, family, null);
  }

  /** Returns the name under which it is set up and measured. */
  public String shared() {
    return family != null ? family : shown;
  }
}
