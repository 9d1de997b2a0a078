/**
 * {@code once-per-cluster}: a local job behind the locks of a ShedLock {@code LockProvider}.
 *
 * <p>Nothing outside uses this package but its configuration, and it is loaded only where there is
 * ShedLock. The names of its locks are a stored format.
 *
 * <p>A claim must outlast the slowest node, so that it finds the run taken, and yet be free by the
 * next slot. One lock cannot do both for a cron, so its slots take turns on seven claims, by their
 * second since 1970. Seven divides no minute, hour or day.
 *
 * <p>Each claim is held until halfway to its next use, and at most 7 days: 3.5 s for a cron of
 * every second, 3.5 days for a daily one, and never less than half a period below that limit.
 * {@code lock-at-least-for} can lengthen this, up to seven eighths of the way. A node competes only
 * in the first half of the hold, and the second half allows for clock skew. A node that comes later
 * cannot know whether the slot has run, so it warns and counts the slot as {@code missed}. To stay
 * inside that time, a cron's {@code jitter} is limited to an eighth of its period, and to a day.
 *
 * <p>A call that fails may have taken the claim all the same. So a claim that outlasts the lease is
 * first taken for one lease, and is then extended by the node that knows it has it. One that nobody
 * knows of lapses in time for another try.
 *
 * <p>A rate or a delay has no slots that the nodes share. Its one claim is held for nine tenths of
 * the period, so that the holder's own next run finds it free. For the same reason, each node draws
 * its jitter only once. A job that runs once holds its claim for the lease.
 *
 * <p>{@code ShedLockGates} has the order of the locks. A job that has just become durable also
 * takes its claim and its run lock, after it has been taken in its row. It takes a marker before
 * each claim, so that it never mistakes a durable node's earlier claim for the sign that an old
 * node has the slot.
 */
@NullMarked
package dev.punctual.spring.internal.cluster.shedlock;

import org.jspecify.annotations.NullMarked;
