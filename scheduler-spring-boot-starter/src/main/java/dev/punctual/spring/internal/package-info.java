/**
 * Nothing here or below is API. Each folder uses only those before it in this list.
 *
 * <ol>
 *   <li>{@code support}: small tools.
 *   <li>{@code model}: settings, schedules and the rules of a job, with no clock, thread or I/O.
 *   <li>{@code run}: how one process runs a job. Start reading at {@code run.runner.Run}.
 *   <li>{@code cluster}: what reaches across nodes.
 *   <li>{@code spring}: from properties and annotated methods to jobs, and the API that controls
 *       them.
 *   <li>{@code observe}: meters, health, the endpoint and its page.
 *   <li>{@code autoconfigure}: the beans that tie all of it together.
 * </ol>
 */
@NullMarked
package dev.punctual.spring.internal;

import org.jspecify.annotations.NullMarked;
