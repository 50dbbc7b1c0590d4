/**
 * Routes DDL and the other statements that have no tree, and those that keep a query's result: cursors, CREATE TABLE AS and
 * materialized views.
 */
package dev.cleave.plan.utility;
