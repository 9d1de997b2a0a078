/**
 * Spring's {@code TaskScheduler} on the Punctual engine. Applications use {@link
 * dev.punctual.spring.Jobs} to control their jobs, and {@link
 * dev.punctual.spring.PunctualTaskScheduler} to declare a second scheduler.
 */
@NullMarked
package dev.punctual.spring;

import org.jspecify.annotations.NullMarked;
