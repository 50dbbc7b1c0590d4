package dev.cleave.cli.simulate;

/**
 * What a change of nodes comes to under one scheme. All but {@code moved} describe the nodes after it.
 *
 * @param moved the share of the stored rows whose node changes
 * @param fullest the stored rows of the node that has most, over the mean
 * @param spread the standard deviation of the nodes' stored rows, over the mean
 * @param busiest the share of the new rows that goes to the node that gets most
 */
public record Outcome(String scheme, double moved, double fullest, double spread, double busiest) {}
