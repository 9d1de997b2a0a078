package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.util.concurrent.ScheduledFuture;
import org.jspecify.annotations.Nullable;

/** What a job's series goes by now, after its settings and any change at run time. */
public record ScheduleInForce(Timetable timetable, boolean paused) {
  /** Returns null if the future is not that of a job's series. */
  public static @Nullable ScheduleInForce of(@Nullable ScheduledFuture<?> future) {
    if (!(future instanceof Series series)) {
      return null;
    }
    JobState state = series.store.state();
    return new ScheduleInForce(series.store.schedule(), state != null && state.paused());
  }
}
