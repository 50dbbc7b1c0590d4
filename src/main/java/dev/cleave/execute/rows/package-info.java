/** Streams of rows, and the operators that combine those of several nodes. They evaluate no SQL. */
package dev.cleave.execute.rows;
