/**
 * Runs a client's statements.
 *
 * <p>There are two ways. {@link dev.cleave.execute.Relay} passes a statement for one node through on the event loop.
 * {@link dev.cleave.execute.Executor} runs anything as sequential code on a worker. Whatever the relay takes, the
 * executor would answer alike.
 *
 * <p>Rows stream, and clients see only home's OIDs.
 */
package dev.cleave.execute;
