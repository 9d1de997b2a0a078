package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.jobs.Gap;
import java.util.List;

/**
 * What an event did.
 *
 * @param state the state after it
 * @param lost the slots that it put into gaps
 * @param missed how many of those passed with no run, because the job was behind
 * @param skippedInPause how many passed because it was paused
 * @param correctedClock whether the next slot was brought back from a future that never came
 */
public record Change(
    JobState state, List<Gap> lost, long missed, long skippedInPause, boolean correctedClock) {}
