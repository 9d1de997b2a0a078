/**
 * Everything under {@code punctual.*}: {@link dev.punctual.spring.settings.PropertyReader} is the
 * one reader of properties, and the rest is what it finds, checked.
 *
 * <p>It may use {@code jobs}. It is no API.
 */
@NullMarked
package dev.punctual.spring.settings;

import org.jspecify.annotations.NullMarked;
