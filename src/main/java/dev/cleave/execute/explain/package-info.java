/** What EXPLAIN says about a plan: its steps, what they measured, and both in each of PostgreSQL's formats. */
package dev.cleave.execute.explain;
