package dev.punctual.spring.jobs;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Something that somebody has done to a job or a family.
 *
 * @param at when it took effect
 * @param action as the endpoint names it, such as {@code pause} or {@code backfill}
 * @param user who was signed in, if the change came through the endpoint or the page
 * @param detail the slots or the schedule that it was about, in words; empty if there are none
 */
public record JobChange(Instant at, String action, @Nullable String user, String detail) {}
