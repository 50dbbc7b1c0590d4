/**
 * Which statements a router's cache may answer, and which rows of cached tables a statement reads or changes. In doubt a
 * read is not cached, and a write counts as changing the whole table.
 */
package dev.cleave.plan.cache;
