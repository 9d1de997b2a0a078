package dev.punctual;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The pacer on a simulated system, whose every timed park ends late by a fixed slack. */
class PacerTest implements TimeSource {
  private static final long READING_NANOS = 40;

  private final Pacer pacer = new Pacer(Scheduler.builder().timeSource(this).build().engine);
  private final Alarm alarm = new Alarm(this, new Thread(Fixture.NOTHING));
  private long nowNanos;
  private long slackNanos;
  private long parkedNanos;

  @Override
  public long nanoTime() {
    nowNanos += READING_NANOS;
    return nowNanos - READING_NANOS;
  }

  @Override
  public void parkNanos(long nanos) {
    nowNanos += nanos + slackNanos;
    parkedNanos += nanos + slackNanos;
  }

  /** Waits for deadlines at a steady distance, and returns the median lateness. */
  private long medianLateness(int deadlines, long gapNanos) {
    long first = nowNanos;
    long[] lateness = new long[deadlines];
    for (int i = 0; i < deadlines; i++) {
      long dueNanos = first + (i + 1) * gapNanos;
      alarm.set(dueNanos);
      while (nowNanos < dueNanos) {
        pacer.await(alarm, nowNanos, dueNanos, 1, /* repeating= */ false);
      }
      lateness[i] = nowNanos - dueNanos;
    }
    Arrays.sort(lateness);
    return lateness[deadlines / 2];
  }

  private double shareAwake() {
    return 1 - parkedNanos / (double) nowNanos;
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 35_000, 150_000})
  void thePacerLearnsTheSlackAndThenHardlySpins(long slack) {
    slackNanos = slack;
    assertThat(medianLateness(5_000, 1_000_000)).isLessThan(200);
    assertThat(shareAwake()).isLessThan(0.003);
  }

  @Test
  void itsLeadIsCapped() {
    slackNanos = 1_000_000;
    assertThat(medianLateness(1_000, 5_000_000)).isBetween(800_000L, 801_000L);
  }

  @ParameterizedTest
  @ValueSource(longs = {1_000, 20_000, 45_000})
  void denseDeadlinesAreNoBusyLoop(long gapNanos) {
    slackNanos = 50_000;
    medianLateness(100_000, gapNanos);
    assertThat(shareAwake()).isLessThan(0.025);
  }

  @ParameterizedTest
  @CsvSource({"3, true, 10", "4, true, 100", "31, false, 10", "32, false, 100"})
  void tasksThatRepeatAreBatchedSoonerThanThoseThatRunOnce(
      int runs, boolean repeating, long parkedMicros) {
    pacer.await(alarm, 0, 10_000, runs, repeating);
    assertThat(parkedNanos).isEqualTo(parkedMicros * 1_000);
  }

  @Test
  void aRingingAlarmEndsTheSpin() {
    nowNanos = SECONDS.toNanos(1);
    long dueNanos = nowNanos + 30_000;
    alarm.ring();
    pacer.await(alarm, nowNanos, dueNanos, 1, /* repeating= */ false);
    assertThat(nowNanos).isLessThan(dueNanos - 29_000);
  }
}
