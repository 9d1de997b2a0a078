package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.model.agenda.Asker;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.jobs.JobChange;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is kept of a command for {@link JobChange}, which describes the components. */
public record ChangeNote(String action, @Nullable String user, String detail) {
  /** Returns the note of the same command for some slots, which are in order. */
  public ChangeNote about(List<Instant> slots) {
    return new ChangeNote(action, user, describe(slots));
  }

  public ChangeNote aboutMembers(long members) {
    return new ChangeNote(
        action, user, members + (members == 1 ? " failed member" : " failed members"));
  }

  public JobChange at(Instant time) {
    return new JobChange(time.truncatedTo(ChronoUnit.MILLIS), action, user, detail);
  }

  /** Returns the event that asks for the repair of some slots in this user's name. */
  public Event toRepair(List<Instant> slots) {
    return new Event.Rerun(new Asker(Asker.Wish.REPAIR, user, slots));
  }

  public static String describe(List<Instant> slots) {
    return describe(slots.get(0), slots.get(slots.size() - 1), slots.size());
  }

  public static String describe(Instant first, Instant last, long slots) {
    return slots == 1 ? "its slot of " + first : slots + " slots, from " + first + " to " + last;
  }
}
