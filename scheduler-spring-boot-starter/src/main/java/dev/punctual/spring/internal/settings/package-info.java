/**
 * Everything under {@code punctual.*}: {@link dev.punctual.spring.internal.settings.PropertyReader}
 * is the one reader of properties, and the rest is what it finds, checked.
 *
 * <p>It may use {@code jobs}.
 */
@NullMarked
package dev.punctual.spring.internal.settings;

import org.jspecify.annotations.NullMarked;
