package dev.cleave.sql;

/**
 * A type as a cast or a column definition names it.
 *
 * @param name the standard's spellings become the catalog's, so {@code double precision} is {@code pg_catalog.float8}
 * @param hasModifiers a length, precision or interval fields; also the length 1 that a bare {@code char} or {@code bit}
 *     implies
 */
public record TypeName(Span span, Name name, boolean hasModifiers, boolean array) {}
