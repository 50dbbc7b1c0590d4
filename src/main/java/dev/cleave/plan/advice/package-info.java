/** Asks the planner how recorded statements would run if a table were sharded. Like the planner, it does no I/O. */
package dev.cleave.plan.advice;
