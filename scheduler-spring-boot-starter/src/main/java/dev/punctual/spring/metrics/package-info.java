/**
 * Publishes the schedulers and their jobs to Micrometer.
 *
 * <p>It may use {@code dev.punctual.spring} and what that uses. It is no API.
 */
@NullMarked
package dev.punctual.spring.metrics;

import org.jspecify.annotations.NullMarked;
