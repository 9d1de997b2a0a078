/**
 * The queue of deadlines: a hierarchical wheel in front of a small heap. Start at {@link
 * dev.punctual.wheel.TimerWheel}.
 *
 * <p>It knows no thread, no lock and no clock, and uses no other package. It is no API, and the
 * module does not export it.
 */
@NullMarked
package dev.punctual.wheel;

import org.jspecify.annotations.NullMarked;
