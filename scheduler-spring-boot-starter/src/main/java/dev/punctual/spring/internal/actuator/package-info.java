/**
 * The {@code punctual} endpoint with its page, and the health contributor.
 *
 * <p>It may use {@code dev.punctual.spring} and what that uses.
 */
@NullMarked
package dev.punctual.spring.internal.actuator;

import org.jspecify.annotations.NullMarked;
