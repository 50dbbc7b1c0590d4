package dev.cleave.move;

/**
 * An open row of {@code cleave.move}: one interval on its way.
 *
 * @param tokens the text of an {@code int8range}
 * @param leg 0 while it is planned
 * @param blocked whether its target still has strays in the interval
 */
record Move(
        long id,
        String keyspace,
        String tokens,
        long firstToken,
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
