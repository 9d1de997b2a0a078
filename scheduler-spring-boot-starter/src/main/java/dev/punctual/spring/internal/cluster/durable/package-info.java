/**
 * Durable jobs: the store that the nodes of a cluster share. The database decides every race, by
 * its row locks and its clock. This package knows it only as {@link
 * dev.punctual.spring.internal.cluster.durable.Tables}.
 *
 * <ul>
 *   <li>Each <b>node</b> has a row that it renews. That is the lease of all of its runs.
 *   <li>Each <b>job</b> has a row with its state. Every node keeps a copy, and sets its timer by
 *       that; of a stored member, only while it is running or nearly due. To change it, the {@code
 *       Writer} locks the row, applies the agenda to what it finds, and writes it back, for many
 *       jobs in one transaction. It never waits for a lock.
 *   <li>Each <b>run</b> has a row that is written when it is taken. Whoever first sets its outcome
 *       wins: the job's own transaction, its node, or a node that finds that one's lease lapsed.
 * </ul>
 */
@NullMarked
package dev.punctual.spring.internal.cluster.durable;

import org.jspecify.annotations.NullMarked;
