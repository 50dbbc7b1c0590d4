package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Interval;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a merge by a range key must come before it needs each of its tasks. Rows and tasks are compared by <i>rank</i>:
 * a position without the group and the bucket that it starts with.
 *
 * @param types of the leading sort keys, which are the leading columns of the range
 * @param nullIsLeast whether the first of them sorts NULL on the side of the least values, unlike a position
 * @param spans for each task, in the order in which they are needed, an interval that holds the ranks of all its rows
 */
public record Visits(List<KeyType> types, boolean descending, boolean nullIsLeast, List<Interval> spans) {
    /** The rank of NULL where it is least. */
    public static final Position BEFORE_VALUES = Position.ofIndex(KeyValue.PRESENT - 1);

    /** Whether a row with these sort keys, in binary, comes before all rows of a task and of those after it. Hot. */
    public boolean comesBefore(List<byte @Nullable []> sortKeys, int task) {
        Interval row = Interval.startingWith(rankOf(sortKeys));
        Interval span = spans.get(task);
        return descending ? isBelow(span, row) : isBelow(row, span);
    }

    /** Whether a task is needed just when the one before it is. */
    public boolean startsWithPrevious(int task) {
        Interval previous = spans.get(task - 1);
        Interval span = spans.get(task);
        return descending ? !span.endsBefore(previous) : span.lower().equals(previous.lower());
    }

    private Position rankOf(List<byte @Nullable []> sortKeys) {
        if (nullIsLeast && sortKeys.get(0) == null) {
            return BEFORE_VALUES;
        }
        Position rank = Position.START;
        for (int i = 0; i < types.size(); i++) {
            byte[] bytes = sortKeys.get(i);
            KeyValue value = bytes == null ? KeyValue.NULL : types.get(i).readBinary(bytes);
            rank = rank.then(requireNonNull(value).ordered());
        }
        return rank;
    }

    private static boolean isBelow(Interval low, Interval high) {
        Position end = low.upper();
        return end != null && end.compareTo(high.lower()) <= 0;
    }
}
