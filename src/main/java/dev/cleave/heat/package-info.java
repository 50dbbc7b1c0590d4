/**
 * Load counts. Counting is always on, so it must cost the hot path next to nothing, and its memory is bounded whatever
 * clients send. It does no I/O.
 */
package dev.cleave.heat;
