/**
 * Resolves the names in a statement as PostgreSQL would, and fills an {@code Analysis}: its tables, what each query in it
 * yields, and the places in its text that a plan may rewrite. Once the statement is bound, the analysis is only read.
 */
package dev.cleave.plan.bind;
