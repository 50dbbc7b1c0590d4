package dev.cleave.balance;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * A partition, or a part of one, that moves as a whole or not at all.
 *
 * @param fixed whether it has to stay on its node
 */
record Piece(Partition partition, long load, boolean fixed) {
    String node() {
        return partition.node();
    }

    Interval interval() {
        return partition.interval();
    }

    Piece on(String node) {
        return new Piece(partition.on(node), load, fixed);
    }

    Piece asFixed() {
        return new Piece(partition, load, true);
    }

    Piece weighing(long newLoad) {
        return new Piece(partition, newLoad, fixed);
    }

    /** The bounds are in order, and inside it. */
    List<Piece> cutAt(List<Position> bounds, ToLongFunction<Interval> loadOf) {
        List<Piece> parts = new ArrayList<>();
        for (int i = 0; i <= bounds.size(); i++) {
            Interval part = new Interval(
                    i == 0 ? interval().lower() : bounds.get(i - 1),
                    i == bounds.size() ? interval().upper() : bounds.get(i));
            parts.add(new Piece(partition.within(part), loadOf.applyAsLong(part), fixed));
        }
        return parts;
    }
}
