package dev.punctual;

import java.util.Random;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/** Seeds for the property tests. A failure names its seed; replay it with {@code -Dseed=N}. */
public final class Seeds {
  private Seeds() {}

  public static void forEach(int count, LongConsumer property) {
    Long only = Long.getLong("seed");
    LongStream seeds =
        only == null ? LongStream.range(0, Long.getLong("seeds", count)) : LongStream.of(only);
    seeds.forEach(
        seed -> {
          try {
            property.accept(seed);
          } catch (RuntimeException | AssertionError failure) {
            throw new AssertionError("Failed; replay with -Dseed=" + seed, failure);
          }
        });
  }

  /**
   * Returns a number below 2^maxBits whose size is random too, often on or beside a tick's edge.
   */
  public static long anyMagnitude(Random random, int maxBits) {
    int bits = random.nextInt(maxBits);
    return random.nextInt(4) == 0 ? (1L << bits) - random.nextInt(2) : random.nextLong(1L << bits);
  }
}
