/**
 * What every other package needs: the clocks, the node's name, back-offs, and exceptions as text.
 */
@NullMarked
package dev.punctual.spring.internal.support;

import org.jspecify.annotations.NullMarked;
