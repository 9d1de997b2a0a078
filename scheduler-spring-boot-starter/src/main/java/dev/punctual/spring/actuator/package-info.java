/** The {@code punctual} endpoint and health contributor. */
@NullMarked
package dev.punctual.spring.actuator;

import org.jspecify.annotations.NullMarked;
