/** Measures what the starter adds to the start of an ordinary application. */
@NullMarked
package dev.punctual.startup;

import org.jspecify.annotations.NullMarked;
