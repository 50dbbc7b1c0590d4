/**
 * Plans for a read whose joins are co-located, listed in {@code Pushdown}. Each needs an <i>anchor</i>: a scan in which the
 * query is linear and which all the others follow, so that each node can answer for its own rows of it.
 */
package dev.cleave.plan.read;
