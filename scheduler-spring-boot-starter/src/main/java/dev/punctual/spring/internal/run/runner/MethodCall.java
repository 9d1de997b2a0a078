package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.Nullable;

/** A call of the application's code. */
public interface MethodCall<E extends Throwable> {
  @Nullable Object call() throws E;
}
