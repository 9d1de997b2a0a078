/**
 * When things are due. A {@link dev.punctual.spring.timetable.Timetable} says which slot comes
 * after another, and a {@link dev.punctual.spring.timetable.Cursor} moves along one, with jitter
 * and a policy for missed slots.
 *
 * <p>It knows no thread and no job, and may use {@code jobs} and {@code settings}. It is no API.
 */
@NullMarked
package dev.punctual.spring.timetable;

import org.jspecify.annotations.NullMarked;
