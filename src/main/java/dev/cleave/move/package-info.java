/**
 * Moves partitions between nodes while clients use them. docs/moves.md tells the steps in order.
 *
 * <p>The elected {@link dev.cleave.move.Mover} has a {@link dev.cleave.move.Term}, in which a {@code Scheduler} reads
 * the {@code Ledger} and starts threads of three kinds. A {@code Pass} arms the guards, runs a {@code BulkCopy} for each
 * table, and then a {@code CatchUp} and a {@code Handover} for each target. A {@code CleanUp} deletes what a moved or
 * abandoned leg has left behind. A {@code Drop} deletes the rows of old partitions for good, as docs/ranges.md tells.
 *
 * <ul>
 *   <li>One commit on home changes the owner. Until then the source has every row, so abandoning loses nothing.
 *   <li>The ledger is written first. Guards and the nodes' copies of the map are derived from it, under the schema lock.
 *   <li>Rows that a node does not own lie only where the map lists strays, from before the first arrives until no
 *       snapshot can see the last.
 *   <li>After a round the target equals the source as of that round's snapshot, and the log names all later changes.
 *   <li>In the last round there are none: the source is closed, and the barrier has waited for each logged writer. The
 *       source is reopened only when the ledger shows that it is still the owner.
 *   <li>An attempt is never resumed. It ends with the first connection that it loses, so the log need not survive a
 *       crash and a round need not be repeatable.
 *   <li>Each transaction that changes a node holds the term's token there, so a mover that was replaced changes nothing.
 *   <li>A statement on a user's table runs as its owner. {@code Freight} and the ends of its pipe see to that.
 *   <li>The mover waits 50 ms for a lock, gives its own up to a client that waits as long, and ends no client's
 *       transaction but those of an evicted router.
 * </ul>
 */
package dev.cleave.move;
