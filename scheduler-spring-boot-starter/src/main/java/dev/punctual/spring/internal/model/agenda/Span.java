package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;

/** The times from one to another, both included. */
public record Span(Instant first, Instant last) {
  public static final Span ALWAYS = new Span(Instant.MIN, Instant.MAX);

  boolean contains(Instant time) {
    return !time.isBefore(first) && !time.isAfter(last);
  }
}
