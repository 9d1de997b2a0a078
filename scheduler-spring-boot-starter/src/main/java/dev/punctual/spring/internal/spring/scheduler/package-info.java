/**
 * What stands behind {@code PunctualTaskScheduler}: its view as an executor, its close, and the
 * list of a context's schedulers.
 */
@NullMarked
package dev.punctual.spring.internal.spring.scheduler;

import org.jspecify.annotations.NullMarked;
