/**
 * The global indexes whose entries follow their rows later: asynchronous ones, and those that are being built.
 *
 * <p>Such an index's trigger writes signed entries to a log on the row's node, and a {@code Courier} takes them to their
 * own nodes. A {@code Build} starts that trigger, puts the older rows' entries in the logs, and waits for the logs to
 * drain.
 *
 * <ul>
 *   <li>From the scan on, the entries and all logs add up to the entries of the owned rows. {@link
 *       dev.cleave.capture.index.Audit} checks that.
 *   <li>A change leaves its log in the transaction that applies it, so it counts once, whoever crashes or races.
 *   <li>Sums have no order, so a log stays where it is when rows move. A change that comes too early waits in its log.
 *   <li>A build's progress lies on the nodes, and any router goes on with it.
 * </ul>
 */
@NullMarked
package dev.cleave.capture.index;

import org.jspecify.annotations.NullMarked;
