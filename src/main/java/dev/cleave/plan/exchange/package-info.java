/**
 * Plans for a statement whose parts are not co-located. A {@code Layout} says what stays and what is broadcast, dealt or
 * computed first; the rewritten statement is then planned like any other. {@code Gather} is the layout that every read has.
 */
package dev.cleave.plan.exchange;
