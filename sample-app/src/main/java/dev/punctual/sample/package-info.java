/** A small shop whose timers and jobs run on Punctual. */
@NullMarked
package dev.punctual.sample;

import org.jspecify.annotations.NullMarked;
