package dev.punctual.spring.testing;

import java.util.Random;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/**
 * Runs a seeded test many times. {@code -Dseed=} repeats one, and {@code -Dseeds=} sets how many
 * there are.
 */
public final class Seeds {
  private Seeds() {}

  public static void each(int usualCount, LongConsumer test) {
    Long only = Long.getLong("seed");
    LongStream seeds =
        only != null
            ? LongStream.of(only)
            : LongStream.range(0, Integer.getInteger("seeds", usualCount));
    seeds.forEach(
        seed -> {
          try {
            test.accept(seed);
          } catch (RuntimeException | AssertionError failure) {
            throw new AssertionError(
                "Repeat this with -Dseed=" + seed + ": " + failure.getMessage(), failure);
          }
        });
  }

  @SafeVarargs
  public static <T> T oneOf(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
