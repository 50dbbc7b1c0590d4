/**
 * Rows on their way from one step of a plan to a later one, as a binary array for each column.
 *
 * <p>The heap holds a bounded part of them, and a temporary file the rest. That file has no name, so nothing is left of
 * it however the router ends. Values are never decoded.
 */
package dev.cleave.execute.ship;
