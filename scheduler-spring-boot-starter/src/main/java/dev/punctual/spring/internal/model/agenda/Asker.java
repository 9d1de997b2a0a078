package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Somebody who has asked for runs that have not ended.
 *
 * @param user null unless that person was signed in
 * @param slots those of the runs or, for an extra run, the time of the request
 */
public record Asker(Wish wish, @Nullable String user, List<Instant> slots) {
  /** What was asked for. The names are stored. */
  public enum Wish {
    EXTRA_RUN,
    /** Slots that have no success, each of which goes on from its checkpoint. */
    REPAIR,
    /** A slot from its beginning, whatever has become of it and of the job that it comes after. */
    AGAIN,
    /** A slot that is blocked no longer. Nobody has asked for it, so a pause holds it back. */
    UNBLOCKED
  }

  boolean hasAskedFor(Attempt attempt) {
    return (wish == Wish.EXTRA_RUN ? attempt.onRequest() : attempt.isRerun())
        && slots.contains(attempt.slot());
  }

  Asker keeping(Predicate<Instant> which) {
    return new Asker(wish, user, slots.stream().filter(which).toList());
  }
}
