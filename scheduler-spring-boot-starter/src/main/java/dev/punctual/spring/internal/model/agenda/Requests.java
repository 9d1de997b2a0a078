package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What people have asked a job to run, and has not started.
 *
 * @param extraRun when somebody asked for one
 * @param slots the past slots, the earliest first
 * @param slotsAsked how many those were when none had started, to show how far a backfill is
 * @param slotHasTurn whether a past slot has waited for a regular run, and so goes before the next
 */
public record Requests(
    @Nullable Instant extraRun, List<Instant> slots, int slotsAsked, boolean slotHasTurn) {
  public static final Requests NONE = new Requests(null, List.of(), 0, false);

  public boolean isEmpty() {
    return extraRun == null && slots.isEmpty();
  }

  Requests withExtraRun(@Nullable Instant time) {
    return new Requests(time, slots, slotsAsked, slotHasTurn);
  }

  Requests withTurn(boolean hasTurn) {
    return hasTurn == slotHasTurn ? this : new Requests(extraRun, slots, slotsAsked, hasTurn);
  }

  /**
   * Adds slots. One that is waiting already counts once.
   *
   * @param askedBefore how many slots the backfill in progress has, or 0 if there is none
   */
  Requests adding(List<Instant> more, int askedBefore) {
    List<Instant> all = Stream.concat(slots.stream(), more.stream()).distinct().sorted().toList();
    return new Requests(extraRun, all, askedBefore + all.size() - slots.size(), slotHasTurn);
  }

  Requests without(Instant slot) {
    return slots.contains(slot)
        ? new Requests(
            extraRun,
            slots.stream().filter(each -> !each.equals(slot)).toList(),
            slotsAsked,
            slotHasTurn)
        : this;
  }
}
