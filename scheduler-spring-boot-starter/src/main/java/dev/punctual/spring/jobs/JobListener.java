package dev.punctual.spring.jobs;

import org.jspecify.annotations.Nullable;

/**
 * Is told what happens to jobs. Declare one as a bean.
 *
 * <p>Each event is told once, on the node where it happened, after it has been stored. An event is
 * never stored itself, so one may go untold if its node dies or loses its database just then. Each
 * listener has a thread of its own, so one that throws or hangs affects no run and no other
 * listener. Once 10,000 events wait for it, further ones are dropped with a warning. A close gives
 * the listeners five seconds.
 */
public interface JobListener {
  /**
   * An attempt has ended, in any way. A run whose node was lost is told by the node that finds
   * that.
   */
  default void runEnded(String job, PastRun run) {}

  /**
   * Slots have ended with no success. With the reason {@code FAILED}, that is a slot that has
   * failed for good.
   *
   * @param gap only the slots that are lost now, although the job's list may have joined them with
   *     their neighbours
   */
  default void gapOpened(String job, Gap gap) {}

  /**
   * Somebody has changed a job or a family, through {@code Jobs}, the endpoint or the page.
   *
   * @param action as the endpoint names it, such as {@code pause} or {@code backfill}; or {@code
   *     put} or {@code remove} for a member of a family
   * @param user who was signed in, if the change came through the endpoint or the page
   */
  default void changed(String job, String action, @Nullable String user) {}
}
