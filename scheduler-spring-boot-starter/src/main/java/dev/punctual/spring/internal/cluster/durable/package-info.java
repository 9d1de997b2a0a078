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
 *
 * <p>A node takes a run only when few of its own are waiting for a thread: 16, or up to 256 while
 * they start soon. So a busy node leaves runs to others. A run starts only if its node has heard
 * from the database in the last five seconds. That lets a pause wait until no run can start.
 *
 * <p>A write that fails may have been stored, so the node writes that row again and acts on what it
 * finds.
 *
 * <p>The parts, and why each is as it is:
 *
 * <ul>
 *   <li>{@code Writer}: Locks rows with {@code SKIP LOCKED}, applies events to what it finds, and
 *       stores the result. Whatever is asked for during one transaction goes into the next, so a
 *       crowd is written in batches and a lone job at once. Nothing waits for a silent node. Stored
 *       members have a second lane, so that the node and the database work at the same time.
 *   <li>{@code ColumnArrays}: Gives PostgreSQL a batch as one statement, with an array for each
 *       column. It takes the server a third less time than a JDBC batch, which the other databases
 *       get.
 *   <li>{@code Membership}: One lease for each node, in {@code punctual_node}. A run holds no lock
 *       that needs renewing. A node is lost only by the database's clock, and only to one that has
 *       been in touch for 10 s.
 *   <li>{@code RowCopy}, {@code RowCopies}: A node's copy of each row, read in batches. {@code
 *       DurableJob} is one, and so is the row of a family.
 *   <li>{@code RowGate}, {@code DurableAttempt}: Take a job's run in its row, and record its end.
 *       {@code RowRepairs} makes the changes that no run of this node stands for.
 *   <li>{@code ClusterClock}: The database's time, carried on by the monotonic clock. No node's
 *       wall clock can start a slot early.
 *   <li>{@code TransactionManagers}, {@code Coverage}: Find out at start-up whether a transaction
 *       covers a job's method, and begin one for {@code exactly-once}. The guarantee is known
 *       before the first run. What a run then shows is stored as a {@code GuaranteeLapse}.
 *   <li>{@code CommitFence}, {@code FenceSql}: After JPA's flush, lock the run's row in the job's
 *       own transaction, and store the success there. A takeover needs that row too, so only one of
 *       the two happens.
 *   <li>{@code ScheduleDispute}: A node with another schedule writes a challenge, which any node
 *       with the stored one answers. A schedule changes only when nobody answers.
 *   <li>{@code LimitCounter}: Under the lock of a group's or a cap's row, counts the job rows that
 *       name it, in the transaction that takes a run. No place is stored, so none can be lost or
 *       left behind. The next run is taken in the transaction that ends the last.
 *   <li>{@code DurableFamily}: One row with the family's pause and the time of its last resume,
 *       which a member's row follows with its next change. A pause is one write, and the slots that
 *       fell into it are not made up, however late a member is read.
 *   <li>{@code Lookup}: The columns by which a stored member is found: when it is due, and whether
 *       it is in trouble. They follow from the rest of the row. {@code MemberUpgrade} fills them in
 *       for the rows that 0.3.0 writes.
 *   <li>{@code DueMembers}: Lists the members that are running or nearly due, and gives each a job
 *       like any other. The poll shows when there are any. A member's changes are not announced,
 *       since no other node need read them.
 *   <li>{@code StoredMembers}, {@code OpenTransaction}: Put and remove, in the caller's transaction
 *       until that has committed. The row of a former member stays for seven days: a one-off must
 *       not be put twice, and a run may still go on.
 *   <li>{@code MemberTotals}, {@code MemberPages}: Meters, health and lists of stored members, as
 *       queries. An answer is kept ten times as long as it took, so a large family cannot keep the
 *       database busy.
 *   <li>{@code IndexedStatements}: Forbids PostgreSQL a scan of the table, for one statement. It
 *       would keep a plan from the time when the table was empty.
 *   <li>{@code Rewinds}: Looks up the node's own heartbeat, and each change that it has seen, once
 *       more. If the database has lost any, every row is read again.
 *   <li>{@code StoredNames}: A renamed job keeps its row, and its new name gets one that points
 *       there. Nodes with either name share one row, so nothing moves in a rolling update.
 *   <li>{@code Poller}: Asks what the other nodes have changed. Each change bears its node's id and
 *       a rising number, so one query shows what is new, however many rows there are.
 *   <li>{@code ProgressBoard}: Shares the progress of this node's runs in the node's own row. A
 *       write to the run's row would fail the job's transaction under REPEATABLE READ.
 *   <li>{@code StoredCheckpoints}: Writes a checkpoint behind the same lock as the fence, so a run
 *       that has been taken over commits no chunk.
 * </ul>
 */
@NullMarked
package dev.punctual.spring.internal.cluster.durable;

import org.jspecify.annotations.NullMarked;
