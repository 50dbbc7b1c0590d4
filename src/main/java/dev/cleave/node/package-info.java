/**
 * Connections to PostgreSQL: pooled ones that run clients' statements as the clients' roles, and administrators' ones.
 *
 * <p>A pooled connection belongs to one event loop and has one user at a time: either a listener on that loop, or a
 * worker that blocks on it. It returns to its pool only when it is idle and outside a transaction.
 */
package dev.cleave.node;
