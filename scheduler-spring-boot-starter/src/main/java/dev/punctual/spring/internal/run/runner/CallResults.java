package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.Nullable;

/**
 * How the calls of a job's method have ended, of which aspects may make several. A failure that one
 * return follows is taken for a retry that has worked. Two returns show a loop, as over tenants, in
 * which each failure counts. The monitor guards the fields.
 */
public final class CallResults {
  private @Nullable Throwable latestFailure;
  private boolean lastFailed;
  private int returns;
  private boolean loops;

  public synchronized void failed(Throwable failure) {
    latestFailure = failure;
    lastFailed = true;
  }

  public synchronized void returned() {
    lastFailed = false;
    loops |= ++returns > 1;
  }

  /** The calls are known to be a loop, and no retries. */
  public synchronized void markLoop() {
    loops = true;
  }

  /** Returns a failure that no retry has made up for, or null. */
  public synchronized @Nullable Throwable failure() {
    return lastFailed || loops ? latestFailure : null;
  }
}
