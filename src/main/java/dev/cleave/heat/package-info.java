/**
 * Load counts and hot keys. Counting is always on, so it must cost the hot path next to nothing, and its memory is bounded
 * whatever clients send. It does no I/O.
 *
 * <p>Every execution adds to the {@link dev.cleave.heat.Tally} of its shape. Only those that the shape's {@link
 * dev.cleave.heat.Lottery} picks have their keys read, and go into {@link dev.cleave.heat.Heat} with a weight that makes up
 * for the others. Load is kept by position, never by partition or node, so it keeps its meaning when the map changes.
 */
package dev.cleave.heat;
