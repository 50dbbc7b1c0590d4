/**
 * Immutable facts: the cluster at one epoch, with its map, tables, types and functions. Nothing here does I/O or holds a
 * secret. OIDs are home's, unsigned and wrapped into ints.
 */
package dev.cleave.model;
