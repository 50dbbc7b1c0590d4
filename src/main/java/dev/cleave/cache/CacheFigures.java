package dev.cleave.cache;

/**
 * How one router's cache has fared since it started.
 *
 * @param hits the reads that it has answered, those that waited for an equal read included
 * @param misses the reads that it could have answered, and that went to a node
 * @param bytes what its entries take
 */
public record CacheFigures(long hits, long misses, long bytes) {}
