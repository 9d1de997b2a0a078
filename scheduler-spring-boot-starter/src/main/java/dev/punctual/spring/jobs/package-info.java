/**
 * The values that applications import: a job's schedule, its status and its runs.
 *
 * <p>All of it is API. It uses no other package of the starter.
 */
@NullMarked
package dev.punctual.spring.jobs;

import org.jspecify.annotations.NullMarked;
