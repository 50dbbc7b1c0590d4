/**
 * SQL text to a tree. DML is parsed in full; other statements are read only as far as routing needs.
 *
 * <p>Every node has a span in its statement's text, and rewriting is {@link dev.cleave.sql.Splice splicing} that text:
 * a tree is never printed. Names are folded and truncated as PostgreSQL does it. No tree is deeper than {@link
 * dev.cleave.sql.Syntax#MAX_DEPTH}, so it is safe to walk one recursively. The grammar accepts some text that PostgreSQL
 * rejects, since a node always has the last word, but never reads valid text differently. No I/O.
 */
package dev.cleave.sql;
