package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.timetable.Timetable;
import java.util.Set;

/** The members of a family, wherever they are kept. */
public interface Members {
  /** Puts a member, and calls back once that is so, which may be at the commit of a transaction. */
  void put(String key, Timetable schedule, Runnable whenDone);

  void remove(String key, Runnable whenDone);

  Set<String> keys();
}
