/**
 * What {@code cleave simulate} does: it lays keys out under each scheme, changes the number of nodes, and counts.
 *
 * <p>Positions come from the router's own partition functions and placements from its rebalancer, so the figures are
 * those that a cluster would show for the same rows. The same input gives the same output.
 */
package dev.cleave.cli.simulate;
