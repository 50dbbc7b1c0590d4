/**
 * The commands, and the one place where a router's parts are wired together.
 *
 * <p>Results go to standard output, and all else to standard error. A mistake that a user can make ends in a sentence
 * and an {@link dev.cleave.cli.Exit exit code}; a stack trace means a bug.
 */
package dev.cleave.cli;
