package dev.cleave.move;

import static dev.cleave.sql.Quote.literal;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import java.util.List;

/**
 * An open row of {@code cleave.move}: one interval on its way.
 *
 * @param leg 0 while it is planned
 * @param blocked whether its target still has strays in the interval, or that is being dropped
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
    /** As an SQL constant. */
    static String positionsOf(List<Move> moves) {
        return literal(new Intervals(moves.stream().map(Move::positions).toList()).text()) + "::cleave.intervals";
    }

    enum State {
        PLANNED,
        COPYING,
        CATCHING_UP,
        CLEANING,
        ABANDONING,
        CLOSING,
        DROPPING,
        REOPENING;

        /** Whether a {@link Pass} has it. */
        boolean isUnderWay() {
            return this == COPYING || this == CATCHING_UP;
        }

        /** Whether a {@link Drop} has it. */
        boolean isOfDrop() {
            return this == CLOSING || this == DROPPING || this == REOPENING;
        }
    }
}
