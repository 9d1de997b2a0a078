/**
 * Publishes the schedulers and their jobs to Micrometer.
 *
 * <p>It may use {@code dev.punctual.spring} and what that uses.
 */
@NullMarked
package dev.punctual.spring.internal.metrics;

import org.jspecify.annotations.NullMarked;
