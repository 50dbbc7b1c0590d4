/**
 * What Cleave does to a keyspace by itself. The classes here are shown the cluster again and again, with the time, and
 * answer with actions. They have no clock and do no I/O, and what they remember can be lost: it only delays them.
 *
 * <ul>
 *   <li>An administrator's bounds and pins are never taken away, and what a call has lately concerned is left alone.
 *   <li>A split or a move for load is made only if it also suits requests that came after it was planned.
 *   <li>What undoes an action needs far less than what caused it, for a while, so a steady load comes to rest.
 * </ul>
 */
package dev.cleave.balance.pilot;
