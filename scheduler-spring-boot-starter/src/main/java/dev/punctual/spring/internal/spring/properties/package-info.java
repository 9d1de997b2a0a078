/**
 * Reads {@code punctual.*} and {@code PunctualJob} into settings. {@code PropertyReader} is the one
 * reader of properties.
 */
@NullMarked
package dev.punctual.spring.internal.spring.properties;

import org.jspecify.annotations.NullMarked;
