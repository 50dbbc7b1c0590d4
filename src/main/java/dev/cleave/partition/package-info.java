/**
 * From a key to its position, and from a position to the node that owns it. No I/O.
 *
 * <p>Positions are a stored format, described in docs/keys.md: rows lie where their positions put them, so the position
 * of a key never changes. The one computed here always equals the one that the keyspace's function gives on a node. Where
 * that cannot be promised for some spelling of a value, the value is not read.
 */
package dev.cleave.partition;
