/**
 * From a key to its token, and from a token to the node that owns it. No I/O.
 *
 * <p>Tokens are a stored format, described in docs/keys.md: rows lie where their tokens put them, so the token of a key
 * never changes. The token computed here always equals the one that {@link dev.cleave.partition.KeyType#tokenSql} gives
 * on a node. Where that cannot be promised for some spelling of a value, no token is given.
 */
package dev.cleave.partition;
