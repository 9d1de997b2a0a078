/**
 * The beans and their conditions.
 *
 * <p>It may use every other package, and none uses it.
 */
@NullMarked
package dev.punctual.spring.internal.autoconfigure;

import org.jspecify.annotations.NullMarked;
