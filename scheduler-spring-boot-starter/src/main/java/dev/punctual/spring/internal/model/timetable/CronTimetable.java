package dev.punctual.spring.internal.model.timetable;

import dev.punctual.MissedRuns;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneRules;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.CronExpression;
import org.springframework.util.ConcurrentReferenceHashMap;
import org.springframework.util.function.SingletonSupplier;

/**
 * A cron in a zone. The jobs that have the same one share it, and so its next time is worked out
 * once.
 */
public final class CronTimetable implements Timetable {
  private static final Map<Key, CronTimetable> SHARED = new ConcurrentReferenceHashMap<>();

  /**
   * How a cron was written.
   *
   * @param isZoneNamed false if the zone is only that of the scheduler's clock
   */
  private record Key(String expression, ZoneId zone, boolean isZoneNamed) {}

  /** No slot lies between these two. */
  private record Answer(Instant asked, Instant next) {}

  private final Key key;
  private final CronExpression expression;
  private final CronCalendar calendar;
  private final Supplier<CronCounter> counter;

  /** Written by any thread. One that is lost to a race is only worked out again. */
  private volatile Answer last = new Answer(Instant.MAX, Instant.MIN);

  private CronTimetable(Key key) {
    this.key = key;
    this.expression = CronExpression.parse(key.expression());
    this.calendar = new CronCalendar(expression);
    this.counter = SingletonSupplier.of(() -> new CronCounter(expression, calendar));
  }

  /**
   * Returns a cron's timetable.
   *
   * @param zone null for that of the clock
   */
  public static CronTimetable of(String expression, @Nullable ZoneId zone, Clock clock) {
    return zone != null
        ? of(expression, zone)
        : SHARED.computeIfAbsent(new Key(expression, clock.getZone(), false), CronTimetable::new);
  }

  public static CronTimetable of(String expression, ZoneId zone) {
    return SHARED.computeIfAbsent(new Key(expression, zone, true), CronTimetable::new);
  }

  public CronExpression expression() {
    return expression;
  }

  public ZoneId zone() {
    return key.zone();
  }

  /** Returns its zone, or null if that is only the clock's. */
  public @Nullable ZoneId namedZone() {
    return key.isZoneNamed() ? key.zone() : null;
  }

  @Override
  public @Nullable Instant first(Instant start) {
    return after(start);
  }

  @Override
  public @Nullable Instant after(Instant instant) {
    Answer known = last;
    if (!instant.isBefore(known.asked()) && instant.isBefore(known.next())) {
      return known.next();
    }
    Instant next = calendar.after(instant, zone().getRules());
    if (next != null) {
      last = new Answer(instant, next);
    }
    return next;
  }

  /** Neither the count nor the search walks from slot to slot, so a long downtime costs no more. */
  @Override
  public Stretch upTo(Instant slot, Instant limit) {
    Instant second = after(slot);
    if (second == null || second.isAfter(limit)) {
      return Stretch.of(slot);
    }
    ZoneRules rules = zone().getRules();
    CronCounter slots = counter.get();
    long more = slots.between(slot, limit, rules);
    long lowSecond = second.getEpochSecond();
    long highSecond = limit.getEpochSecond();
    while (lowSecond < highSecond) {
      long middle = lowSecond + (highSecond - lowSecond) / 2;
      if (slots.between(Instant.ofEpochSecond(middle), limit, rules) == 0) {
        highSecond = middle;
      } else {
        lowSecond = middle + 1;
      }
    }
    return new Stretch(slot, Instant.ofEpochSecond(lowSecond), more + 1);
  }

  @Override
  public MissedRuns usualPolicy() {
    return MissedRuns.SKIP;
  }

  @Override
  public boolean isSameAs(Timetable other) {
    return other instanceof CronTimetable cron
        && (equals(cron)
            || (cron.zone().getRules().equals(zone().getRules())
                && cron.expression.equals(expression)
                && cron.calendar.isTimeOfDay() == calendar.isTimeOfDay()));
  }

  @Override
  public boolean followsWallClock() {
    return true;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CronTimetable cron && cron.key.equals(key);
  }

  @Override
  public int hashCode() {
    return key.hashCode();
  }

  @Override
  public String toString() {
    return "cron " + expression + (key.isZoneNamed() ? " " + key.zone() : "");
  }
}
