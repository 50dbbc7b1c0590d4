/**
 * The {@code cleave.*} procedures, functions and views. They are real SQL objects on home, so PostgreSQL sees to their
 * arguments and privileges. {@link dev.cleave.admin.Administration} does what needs other nodes, before or after the
 * statement, and exchanges requests and results with it through transaction-local settings.
 *
 * <ul>
 *   <li>A declaration is part of the client's transaction, on every node.
 *   <li>Moves are planned and awaited after the call's commit. They depend on the caller only until they are recorded.
 *   <li>A lock behind which clients would queue is asked for briefly, and never while a long transaction has it.
 *   <li>A node is in home's catalog exactly if its copy of the schema commits.
 *   <li>A URL's password appears in no view, error or log of Cleave's.
 * </ul>
 */
package dev.cleave.admin;
