/**
 * Finds the deadlocks that no single node can see, and ends one transaction in each.
 *
 * <p>A node knows which process waits for which. A router knows which processes serve one client, and posts that on home
 * for each client that has been waiting for a while. The invariants:
 *
 * <ul>
 *   <li>Nodes and routers are read at different times, so a cycle counts only if all its waits were seen both before and
 *       after one moment.
 *   <li>The victim is the client whose wait closed the cycle. Every router comes to the same one, and only the victim's
 *       own router acts.
 *   <li>A cycle within one node is left to that node.
 *   <li>A wait with a time limit of its own is no part of a cycle. Freezes and gates have one, and so has a prepared
 *       transaction, since recovery fences a decider that stays open.
 * </ul>
 */
package dev.cleave.transaction.deadlock;
