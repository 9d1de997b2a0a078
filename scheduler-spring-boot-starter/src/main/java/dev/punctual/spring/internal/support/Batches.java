package dev.punctual.spring.internal.support;

import java.util.List;
import java.util.stream.IntStream;

/** Cuts a list into batches. */
public final class Batches {
  private Batches() {}

  /** Returns views of a list, in order, of which only the last may be smaller than a size. */
  public static <T> List<List<T>> of(List<T> all, int size) {
    return IntStream.iterate(0, from -> from < all.size(), from -> from + size)
        .mapToObj(from -> all.subList(from, Math.min(all.size(), from + size)))
        .toList();
  }
}
