/**
 * The planner's use of global indexes: which nodes hold the rows that a statement names by indexed values, and where the
 * rows of an {@code INSERT ... ON CONFLICT} meet those that they conflict with.
 *
 * <p>What an index says is only a hint, since a transaction may commit before the rows are reached. The statement keeps
 * all its conditions, and {@code execute.Lookup} and {@code execute.Retries} see that an outdated hint does no harm.
 */
package dev.cleave.plan.index;
