/**
 * From a {@code Scheduled} method and its properties to a job, through the hooks that Spring
 * supports.
 *
 * <ol>
 *   <li>{@code ScheduledMethods} sees each annotated method, and names it.
 *   <li>{@code JobProcessor} takes the place of Spring's processor. For each annotation it makes a
 *       {@code Declaration}, with a runnable that follows the method's real work.
 *   <li>{@code JobRegistrar} carries that to the scheduler in a {@code TaskRegistration}, for the
 *       length of Spring's call. Nothing looks into the runnable, so no wrapper can hide a job.
 *   <li>{@code JobCatalog} applies the job's settings and starts its series.
 * </ol>
 *
 * <p>Reactor and Kotlin are optional.
 */
@NullMarked
package dev.punctual.spring.internal.spring.discovery;

import org.jspecify.annotations.NullMarked;
