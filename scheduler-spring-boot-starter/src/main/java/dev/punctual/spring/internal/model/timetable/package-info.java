/** The slots of a schedule. Nothing here reads a clock or knows a job. */
@NullMarked
package dev.punctual.spring.internal.model.timetable;

import org.jspecify.annotations.NullMarked;
