package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Brings one job's stored schedule in line with this node's, once no live node has the stored one
 * any more. So a deploy takes effect when it is complete, and a canary or a laptop changes nothing.
 *
 * <p>A node that has another schedule writes a challenge into the row, and any node that has the
 * stored one answers it. A challenge holds once every other live node has renewed its lease three
 * times without an answer, and so has read it. It is made again when the node that answered has
 * gone.
 */
final class ScheduleDispute {
  private static final int BEATS_TO_ANSWER = 3;

  /**
   * What was owed under the old schedule runs first. A job that never catches up cannot hold the
   * change back for ever.
   */
  private static final Duration LONGEST_WAIT_FOR_OWED = Duration.ofMinutes(1);

  private final JobName name;
  private final Duration lease;
  private final Membership members;

  // Touched by the poll and by the writer. The monitor guards them.
  private Map<String, Long> beatsAtChallenge = Map.of();
  private @Nullable Instant challengedAt;
  private @Nullable String warnedOf;

  ScheduleDispute(JobName name, Duration lease, Membership members) {
    this.name = name;
    this.lease = lease;
    this.members = members;
  }

  /**
   * Makes this node's next move, if it has one.
   *
   * @param own null if this node has the job switched off
   * @param firstSlot gives the first slot of that schedule, if it comes into force at a time
   */
  synchronized void move(
      Edit edit, @Nullable Timetable own, Function<Instant, @Nullable Instant> firstSlot) {
    withdraw(edit, own, true);
    if (own != null && edit.challenge.switchedOff()) {
      edit.apply(Event.SWITCH_ON);
      edit.challenge = JobRow.Challenge.NONE;
    }
    if (own != null && own.isSameAs(edit.state.configured())) {
      defend(edit);
    } else if (!edit.challenge.switchedOff() && challenge(edit, own)) {
      edit.challenge = new JobRow.Challenge(null, null, null, own == null);
      if (own != null) {
        edit.apply(new Event.Configure(own, firstSlot.apply(edit.now())));
      }
    }
  }

  /** Takes back what this node has said, as far as that is no longer true of it. */
  void withdraw(Edit edit, @Nullable Timetable own, boolean hasJob) {
    JobRow.Challenge stored = edit.challenge;
    String self = members.self().id();
    String text = own == null ? null : ScheduleText.write(own);
    if (self.equals(stored.challenger()) && !(hasJob && Objects.equals(text, stored.schedule()))) {
      edit.challenge = JobRow.Challenge.NONE;
    } else if (self.equals(stored.defender())
        && !(hasJob && own != null && own.isSameAs(edit.state.configured()))) {
      edit.challenge = new JobRow.Challenge(stored.challenger(), stored.schedule(), null, false);
    }
  }

  private boolean isLive(@Nullable String node) {
    return node != null && !members.isGone(node, lease);
  }

  private void defend(Edit edit) {
    JobRow.Challenge stored = edit.challenge;
    if (!isLive(stored.challenger())) {
      edit.challenge = JobRow.Challenge.NONE;
    } else if (!isLive(stored.defender())) {
      edit.challenge =
          new JobRow.Challenge(stored.challenger(), stored.schedule(), members.self().id(), false);
    }
  }

  /** Returns whether this node's challenge holds. */
  private boolean challenge(Edit edit, @Nullable Timetable own) {
    JobRow.Challenge stored = edit.challenge;
    String self = members.self().id();
    boolean isOwn = self.equals(stored.challenger());
    if (!isOwn && isLive(stored.challenger()) && (own == null || stored.schedule() != null)) {
      return false;
    }
    if (!isOwn || (stored.defender() != null && !isLive(stored.defender()))) {
      String defender = isLive(stored.defender()) ? stored.defender() : null;
      edit.challenge =
          new JobRow.Challenge(self, own == null ? null : ScheduleText.write(own), defender, false);
      challengedAt = null;
      return false;
    }
    if (stored.defender() != null) {
      challengedAt = null; // If it withdraws, the others get their time to answer anew.
      return false;
    }
    if (challengedAt == null) {
      challengedAt = edit.now();
      beatsAtChallenge =
          members.all().stream()
              .collect(Collectors.toMap(seen -> seen.node().id(), seen -> seen.node().beat()));
    }
    Instant owed = own == null || edit.state.paused() ? null : edit.state.nextSlot();
    return members.all().stream()
            .map(Tables.SeenNode::node)
            .allMatch(
                node ->
                    node.id().equals(self)
                        || !isLive(node.id())
                        || node.beat()
                            >= beatsAtChallenge.getOrDefault(node.id(), 0L) + BEATS_TO_ANSWER)
        && (owed == null
            || owed.isAfter(edit.now())
            || owed.isAfter(challengedAt.plus(LONGEST_WAIT_FOR_OWED)));
  }

  /** Says once that two live nodes have different schedules, if this is one of them. */
  synchronized void warn(JobRow row, @Nullable Timetable own) {
    JobRow.Challenge stored = row.challenge();
    String challenger = stored.challenger();
    String defender = stored.defender();
    if (own == null
        || challenger == null
        || defender == null
        || stored.schedule() == null
        || !isLive(challenger)
        || stored.schedule().equals(warnedOf)) {
      return;
    }
    warnedOf = stored.schedule();
    DurableLog.LOG.warn(
        "The nodes disagree on the schedule of job "
            + name.shown()
            + ". It stays "
            + row.state().configured()
            + " while node "
            + members.nameOf(defender)
            + " or any other has that; node "
            + members.nameOf(challenger)
            + " has "
            + stored.schedule());
  }
}
