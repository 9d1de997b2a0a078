package dev.punctual;

import java.util.ArrayDeque;
import java.util.concurrent.CountDownLatch;

/** The waiters and callbacks of a task. Only a task that has some pays for this object. */
final class Completion {
  final CountDownLatch done = new CountDownLatch(1);

  /** Appended to under the shard's lock while the task is not done, and read only after. */
  private final ArrayDeque<Runnable> callbacks = new ArrayDeque<>(1);

  void add(Runnable callback) {
    callbacks.add(callback);
  }

  void fire() {
    done.countDown();
    for (Runnable callback = callbacks.poll(); callback != null; callback = callbacks.poll()) {
      runCallback(callback);
    }
  }

  static void runCallback(Runnable callback) {
    try {
      callback.run();
    } catch (Throwable failure) {
      Problem.CALLBACK_FAILED.log(callback, failure);
    }
  }
}
