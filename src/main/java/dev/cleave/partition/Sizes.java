package dev.cleave.partition;

/** How many bytes of rows each slot of a keyspace holds. Immutable. */
public final class Sizes {
    private final long[] bytesBefore = new long[Slots.COUNT + 1];

    public Sizes(long[] bytesBySlot) {
        if (bytesBySlot.length != Slots.COUNT) {
            throw new IllegalArgumentException("there are " + Slots.COUNT + " slots, not " + bytesBySlot.length);
        }
        for (int slot = 0; slot < Slots.COUNT; slot++) {
            bytesBefore[slot + 1] = bytesBefore[slot] + bytesBySlot[slot];
        }
    }

    public boolean isEmpty() {
        return bytesBefore[Slots.COUNT] == 0;
    }

    /** The bytes of every slot that has a token from {@code first} to {@code last}. */
    public long between(long first, long last) {
        return bytesBefore[Slots.of(last) + 1] - bytesBefore[Slots.of(first)];
    }
}
