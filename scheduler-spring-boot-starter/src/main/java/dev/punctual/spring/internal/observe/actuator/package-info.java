/** The {@code punctual} endpoint with its page, and the health contributor. */
@NullMarked
package dev.punctual.spring.internal.observe.actuator;

import org.jspecify.annotations.NullMarked;
