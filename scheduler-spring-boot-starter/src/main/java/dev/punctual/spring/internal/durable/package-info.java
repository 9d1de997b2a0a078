/**
 * Durable jobs: ShedLock excludes, and the application's database remembers.
 *
 * <p>Each job has one {@link dev.punctual.spring.internal.durable.JobRow}, of which every node
 * keeps a copy and sets its timer by. Every change replaces the whole row, and only if its revision
 * is the one that was read. {@link dev.punctual.spring.internal.agenda.Agenda} says what follows
 * from a row, with no I/O.
 *
 * <p>A run takes the job's run lock, marks its slot as taken in the row, works, records its end,
 * and unlocks. A row that is marked while the lock is free therefore shows a node that has died,
 * and another records the run as lost and takes it over. The revision keeps the first from
 * recording an end after that.
 *
 * <p>This package may use {@code cluster} and what that uses, and is loaded only where there are
 * ShedLock and Boot's JDBC support. It is no API, but its tables are a stored format.
 */
@NullMarked
package dev.punctual.spring.internal.durable;

import org.jspecify.annotations.NullMarked;
