package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;
import org.springframework.util.Assert;

/** The times from one to another, both included. */
public record Span(Instant first, Instant last) {
  public static final Span ALWAYS = new Span(Instant.MIN, Instant.MAX);

  /** Returns a range that somebody has given, or refuses one that is backwards. */
  public static Span between(Instant from, Instant to) {
    Assert.isTrue(
        !from.isAfter(to), () -> "The range is backwards: from, " + from + ", is after to, " + to);
    return new Span(from, to);
  }

  public boolean contains(Instant time) {
    return !time.isBefore(first) && !time.isAfter(last);
  }
}
