/**
 * Puts a Spring test on virtual time.
 *
 * <p>It may use {@code jobs} and {@code settings}. {@link dev.punctual.spring.test.WithVirtualTime}
 * is API.
 */
@NullMarked
package dev.punctual.spring.test;

import org.jspecify.annotations.NullMarked;
