/**
 * Follows a statement into routines, triggers, policies and defaults, and collects in a {@code Footprint} the effects, what
 * needs home and what must not run once a node. It errs on the side of caution. A routed call runs only beside the rows of
 * its key, wherever a strategy has put it.
 */
package dev.cleave.plan.reach;
