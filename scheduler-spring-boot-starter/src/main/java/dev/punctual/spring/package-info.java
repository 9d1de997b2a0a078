/**
 * The two beans that applications inject: {@link dev.punctual.spring.Jobs} and {@link
 * dev.punctual.spring.PunctualTaskScheduler}. Nothing under {@code internal} is API.
 */
@NullMarked
package dev.punctual.spring;

import org.jspecify.annotations.NullMarked;
