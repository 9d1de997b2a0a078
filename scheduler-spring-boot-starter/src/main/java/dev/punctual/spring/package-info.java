/**
 * Punctual as Spring sees it: the {@code TaskScheduler}, its view as an executor, and its shutdown.
 *
 * <p>{@link dev.punctual.spring.Jobs} and {@link dev.punctual.spring.PunctualTaskScheduler} are
 * API, and the rest is not. It may use {@code jobs}, {@code settings}, {@code timetable}, {@code
 * runner} and {@code discovery}. To learn how a job runs, start at {@link
 * dev.punctual.spring.runner}.
 */
@NullMarked
package dev.punctual.spring;

import org.jspecify.annotations.NullMarked;
