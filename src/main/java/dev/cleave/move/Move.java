package dev.cleave.move;

import dev.cleave.partition.Interval;

/**
 * An open row of {@code cleave.move}: one interval on its way.
 *
 * @param leg 0 while it is planned
 * @param blocked whether its target still has strays in the interval
 */
record Move(
        long id,
        String keyspace,
        Interval positions,
        String source,
        String target,
        State state,
        int leg,
        int parallel,
        boolean blocked) {
    enum State {
        PLANNED,
        COPYING,
        CATCHING_UP,
        CLEANING,
        ABANDONING;

        /** Whether a {@link Pass} has it. */
        boolean isUnderWay() {
            return this == COPYING || this == CATCHING_UP;
        }
    }
}
