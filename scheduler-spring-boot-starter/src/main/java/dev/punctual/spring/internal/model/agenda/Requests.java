package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What people have asked a job to run, and has not started.
 *
 * @param extraRun when somebody asked for one
 * @param slots the past slots, the earliest first
 * @param slotsAsked how many those were when none had started, to show how far a backfill is
 * @param slotHasTurn whether a past slot has waited for a regular run, and so goes before the next
 * @param askers who has asked for these and for the runs that have started, the latest first.
 *     Nobody is listed for an ordinary request with no user.
 */
public record Requests(
    @Nullable Instant extraRun,
    List<Instant> slots,
    int slotsAsked,
    boolean slotHasTurn,
    List<Asker> askers) {
  public static final Requests NONE = new Requests(null, List.of(), 0, false, List.of());

  public boolean isEmpty() {
    return extraRun == null && slots.isEmpty();
  }

  Requests withExtraRun(@Nullable Instant time) {
    return new Requests(time, slots, slotsAsked, slotHasTurn, askers);
  }

  Requests withTurn(boolean hasTurn) {
    return hasTurn == slotHasTurn
        ? this
        : new Requests(extraRun, slots, slotsAsked, hasTurn, askers);
  }

  /**
   * Adds slots. One that is waiting already counts once.
   *
   * @param askedBefore how many slots the backfill in progress has, or 0 if there is none
   */
  Requests adding(List<Instant> more, int askedBefore) {
    List<Instant> all = Stream.concat(slots.stream(), more.stream()).distinct().sorted().toList();
    return new Requests(
        extraRun, all, askedBefore + all.size() - slots.size(), slotHasTurn, askers);
  }

  Requests without(Instant slot) {
    return slots.contains(slot)
        ? new Requests(
            extraRun,
            slots.stream().filter(each -> !each.equals(slot)).toList(),
            slotsAsked,
            slotHasTurn,
            askers)
        : this;
  }

  Requests taking(Attempt attempt) {
    if (!attempt.isRerun()) {
      return withExtraRun(null);
    }
    return slots.contains(attempt.slot())
        ? without(attempt.slot())
        : askedBy(new Asker(Asker.Wish.UNBLOCKED, null, List.of(attempt.slot())));
  }

  Requests givenBack(Attempt attempt) {
    if (!attempt.isRerun()) {
      return withExtraRun(attempt.slot());
    }
    return isUnblocked(attempt) ? this : adding(List.of(attempt.slot()), slotsAsked - 1);
  }

  Requests withdrawn() {
    return NONE.withAskers(askers);
  }

  /** Returns who has asked for an attempt, if that was somebody who was signed in. */
  public @Nullable String userOf(Attempt attempt) {
    Asker asker = askerOf(attempt);
    return asker == null ? null : asker.user();
  }

  /** Tells whether an attempt is the first at a slot that somebody wants to have run again. */
  public boolean startsAfresh(Attempt attempt) {
    Asker asker = askerOf(attempt);
    return asker != null && asker.wish() == Asker.Wish.AGAIN && attempt.number() == 1;
  }

  boolean isUnblocked(Attempt attempt) {
    Asker asker = askerOf(attempt);
    return asker != null && asker.wish() == Asker.Wish.UNBLOCKED;
  }

  private @Nullable Asker askerOf(Attempt attempt) {
    return askers.isEmpty()
        ? null
        : askers.stream().filter(each -> each.hasAskedFor(attempt)).findFirst().orElse(null);
  }

  Requests askedBy(Asker asker) {
    return asker.user() == null
            && (asker.wish() == Asker.Wish.REPAIR || asker.wish() == Asker.Wish.EXTRA_RUN)
        ? this
        : withAskers(Stream.concat(Stream.of(asker), askers.stream()).toList());
  }

  /** Forgets who has asked for runs that neither wait here nor are among some open attempts. */
  Requests keepingAskersOf(Stream<Attempt> open) {
    Set<Instant> extraRuns = new HashSet<>(Stream.ofNullable(extraRun).toList());
    Set<Instant> reruns = new HashSet<>(slots);
    open.filter(attempt -> !attempt.isScheduled())
        .forEach(attempt -> (attempt.onRequest() ? extraRuns : reruns).add(attempt.slot()));
    // Taking each from its set leaves a slot to its latest asker alone.
    return withAskers(
        askers.stream()
            .map(
                each ->
                    each.keeping(
                        (each.wish() == Asker.Wish.EXTRA_RUN ? extraRuns : reruns)::remove))
            .filter(each -> !each.slots().isEmpty())
            .toList());
  }

  private Requests withAskers(List<Asker> others) {
    return new Requests(extraRun, slots, slotsAsked, slotHasTurn, others);
  }
}
