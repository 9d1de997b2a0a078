package dev.punctual.spring.internal.support;

import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The latest of the times that any threads have given it, to the millisecond. */
public final class LatestTime {
  private static final long NONE = Long.MIN_VALUE;

  private final AtomicLong millis = new AtomicLong(NONE);

  public void offer(@Nullable Instant time) {
    if (time != null) {
      millis.accumulateAndGet(time.toEpochMilli(), Math::max);
    }
  }

  public @Nullable Instant get() {
    long latest = millis.get();
    return latest == NONE ? null : Instant.ofEpochMilli(latest);
  }
}
