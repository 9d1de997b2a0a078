package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LogLimitTest {
  private static final long MINUTE = MINUTES.toNanos(1);
  private final LogLimit limit = new LogLimit();

  @Test
  void aTopicGetsOneLineAMinuteWhichCountsThoseHeldBack() {
    assertThat(limit.admit("late", 0)).hasValue(0);
    assertThat(limit.admit("late", 1)).isEmpty();
    assertThat(limit.admit("stuck", 2)).hasValue(0);
    assertThat(limit.admit("late", MINUTE - 1)).isEmpty();
    assertThat(limit.admit("late", MINUTE)).hasValue(2);
  }

  @Test
  void amongVeryManyTopicsTheOneThatWasSilentLongestIsForgotten() {
    limit.admit("silent", 0);
    limit.admit("silent", 0);
    limit.admit("busy", 0);
    for (int member = 0; member < 20_000; member++) {
      assertThat(limit.admit("member " + member, 0)).isPresent();
      assertThat(limit.admit("member " + member, 0)).isEmpty();
      assertThat(limit.admit("busy", 0)).isEmpty();
    }

    assertThat(limit.admit("silent", MINUTE)).hasValue(0);
    assertThat(limit.admit("busy", MINUTE)).hasValue(20_000);
  }
}
