/**
 * Makes statements from seeds, and compares the cluster's answers with the judge's. Every statement has exactly one right
 * answer: a limit, a DISTINCT ON or a window orders by all that it shows, no row is written twice, and no expression can
 * fail. Every relation has the integer columns k, a and b and the text column t, so that any query fits in any place.
 */
package dev.cleave.plan.random;
