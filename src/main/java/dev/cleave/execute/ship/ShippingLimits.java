package dev.cleave.execute.ship;

/**
 * How many bytes of rows statements may move between their steps.
 *
 * @param gathered what one statement may gather or broadcast; repartitioned rows do not count
 * @param inMemory what one statement keeps in the heap before it spools to disk
 * @param spooled what all statements together may keep on disk
 */
public record ShippingLimits(long gathered, long inMemory, long spooled) {
    public static final ShippingLimits DEFAULTS = new ShippingLimits(256L << 20, 32L << 20, 16L << 30);
}
