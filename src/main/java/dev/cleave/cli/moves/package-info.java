/**
 * Shows moves: those that a rebalance would make, and the progress of those under way. It reads only the public views,
 * through a router, and so it can stop looking at any time with no effect on the moves.
 */
package dev.cleave.cli.moves;
