/**
 * Changes the shape of tables that have rows: plain, replicated, or sharded by some key in some keyspace. Writes to them
 * wait meanwhile, so one transaction on each node does all, and the nodes commit together.
 *
 * <ul>
 *   <li>Until home commits nothing has changed, and closing the connections undoes an attempt.
 *   <li>From then on the tables stay frozen, for readers too, until every node has committed.
 *   <li>A client that is held keeps its locks. So no step needs a lock that a reader's would block, and sequences are
 *       leased before the freeze. Triggers that the new shape has no use for are disabled, and dropped after the thaw.
 * </ul>
 */
package dev.cleave.move.reshape;
