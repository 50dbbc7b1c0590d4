/**
 * The story that {@code cleave demo} tells, one class a step. Steps use only SQL that any client could send, and check
 * each answer against one found without the router: from the generated rows, or from the nodes themselves.
 */
package dev.cleave.cli.demo;
