/**
 * The beans and their conditions.
 *
 * <p>It may use every other package, and none uses it. It is no API.
 */
@NullMarked
package dev.punctual.spring.autoconfigure;

import org.jspecify.annotations.NullMarked;
