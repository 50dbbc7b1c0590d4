package dev.cleave.partition;

import java.util.Objects;

/** The partitions of a hash keyspace: equal intervals of the signed token, numbered from the lowest. */
public final class Slots {
    private static final int BITS = 14;
    private static final int SHIFT = Long.SIZE - BITS;

    public static final int COUNT = 1 << BITS;

    private Slots() {}

    public static int of(long token) {
        return (int) (token >> SHIFT) + COUNT / 2;
    }

    public static long firstToken(int slot) {
        return (long) (Objects.checkIndex(slot, COUNT) - COUNT / 2) << SHIFT;
    }

    public static long lastToken(int slot) {
        return firstToken(slot) + ((1L << SHIFT) - 1);
    }
}
