/**
 * The rules of a job, whether it is local or durable: which run is next, and what each event does
 * to its state. Nothing here has a clock, a thread or a store. Start at {@link
 * dev.punctual.spring.internal.model.agenda.Agenda}.
 */
@NullMarked
package dev.punctual.spring.internal.model.agenda;

import org.jspecify.annotations.NullMarked;
