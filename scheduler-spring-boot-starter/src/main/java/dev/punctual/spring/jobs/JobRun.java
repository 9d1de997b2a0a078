package dev.punctual.spring.jobs;

import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The run that a job's method is in. Use its slot as an idempotency key:
 *
 * <pre>{@code
 * Instant period = JobRun.current().orElseThrow().slot();
 * }</pre>
 *
 * <p>Two are equal if their job, slot, attempt and {@link #onRequest} are. A test that calls a
 * job's method directly can make one, give it a {@link #checkpoint}, and override {@link
 * #stopRequested}, {@link #lastSuccessfulSlot} and {@link #progress}.
 */
public class JobRun {
  private static final ThreadLocal<@Nullable JobRun> CURRENT = new ThreadLocal<>();

  private static final int LONGEST_CHECKPOINT = 4_000;

  private final String job;
  private final Instant slot;
  private final int attempt;
  private final boolean onRequest;
  private volatile @Nullable String checkpoint;

  /** Creates a run that is never stopped, and has no success before it. */
  public JobRun(String job, Instant slot, int attempt, boolean onRequest) {
    this.job = job;
    this.slot = slot;
    this.attempt = attempt;
    this.onRequest = onRequest;
  }

  /**
   * Returns the run, if the calling thread is in a job. That includes the thread of an {@code
   * Async} job, each thread of a suspending one, and the one that subscribes to a reactive one. In
   * Reactor's context, the run is under the key {@code JobRun.class}.
   */
  public static Optional<JobRun> current() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** Returns the job's name. */
  public final String job() {
    return job;
  }

  /**
   * Returns the time that the run is for, which is the same in every attempt. For a cron it is
   * exactly the cron's time, on every node and whatever the jitter or the lateness. For a rate or a
   * delay it is when the run was planned for, and for a run on request when it was asked for, both
   * to the millisecond.
   */
  public final Instant slot() {
    return slot;
  }

  /**
   * Returns which attempt at the slot this is, from 1. A slot that somebody has asked for starts at
   * 1 again.
   */
  public final int attempt() {
    return attempt;
  }

  /**
   * Tells whether this is an extra run that somebody asked for, which is for no slot of the
   * schedule. A past slot that is run again is not.
   */
  public final boolean onRequest() {
    return onRequest;
  }

  /**
   * Tells whether the run has been stopped, or its node has begun to close. A long job can ask
   * between two pieces of work, and return. A run that has been told so is stopped from then on,
   * even if it returns normally: a transaction that it has open is rolled back, and its slot has no
   * success.
   */
  public boolean stopRequested() {
    return false;
  }

  /**
   * Returns the latest {@link #slot} of any run that had succeeded when this one began, extra runs
   * included. For a durable job that is on any node, and for any other in this process. When a past
   * slot is run again, it may be later than this run's.
   */
  public Optional<Instant> lastSuccessfulSlot() {
    return Optional.empty();
  }

  /**
   * Records where the work for this slot has got to. A retry, a takeover and a repair of the slot
   * read it with {@link #lastCheckpoint}. It is deleted at the slot's success.
   *
   * <p>In a transaction, it holds only if that commits. A durable job stores it in that very
   * transaction if this is on the database of the durable jobs, so the work there is done once.
   * Outside a transaction, it is stored before this returns. Any other job keeps it in memory.
   *
   * <p>The slots of a fixed delay follow no rule. So if three or more in a row have failed, a
   * repair of one between the first and the last starts afresh.
   *
   * @param position up to 4,000 characters, such as the id of the last row that is done
   * @throws IllegalArgumentException if it is longer, or has the character zero
   * @throws IllegalStateException if the run has ended, or another node has taken it over
   */
  public void checkpoint(String position) {
    if (position.length() > LONGEST_CHECKPOINT) {
      throw new IllegalArgumentException(
          "The checkpoint has "
              + position.length()
              + " characters, but may have at most "
              + LONGEST_CHECKPOINT
              + ". Keep a position in it, such as the last id, and not the data");
    }
    if (position.indexOf(0) >= 0) {
      throw new IllegalArgumentException(
          "The checkpoint has the character zero, which a database may refuse. Encode it, as with Base64");
    }
    checkpoint = position;
  }

  /**
   * Returns the latest {@link #checkpoint} of this slot, from this attempt or an earlier one on any
   * node. It is empty if the work is to start from the beginning.
   */
  public Optional<String> lastCheckpoint() {
    return Optional.ofNullable(checkpoint);
  }

  /**
   * Says how far this run is, which every node then shows. It only sets a field, so call it for
   * each item. A run does not count as stuck while {@code done} changes.
   *
   * @param total how many items there are, or 0 if that is not known
   * @throws IllegalArgumentException if a number is negative
   */
  public void progress(long done, long total) {
    if (done < 0 || total < 0) {
      throw new IllegalArgumentException(
          "The progress is "
              + done
              + " of "
              + total
              + ", but neither may be negative. Give a total of 0 if it is not known");
    }
  }

  /**
   * Makes this the calling thread's run until the scope is closed, for example in a test that calls
   * a job's method directly.
   */
  public final Scope makeCurrent() {
    JobRun outer = CURRENT.get();
    CURRENT.set(this);
    return () -> CURRENT.set(outer);
  }

  @Override
  public final boolean equals(@Nullable Object other) {
    return other instanceof JobRun run
        && job.equals(run.job)
        && slot.equals(run.slot)
        && attempt == run.attempt
        && onRequest == run.onRequest;
  }

  @Override
  public final int hashCode() {
    return Objects.hash(job, slot, attempt, onRequest);
  }

  @Override
  public String toString() {
    return "JobRun[job="
        + job
        + ", slot="
        + slot
        + ", attempt="
        + attempt
        + ", onRequest="
        + onRequest
        + "]";
  }

  /** Something that holds for one thread, which must also be the one to close it. */
  public interface Scope extends AutoCloseable {
    @Override
    void close();
  }
}
