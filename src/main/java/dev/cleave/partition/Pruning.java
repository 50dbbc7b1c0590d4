package dev.cleave.partition;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** From the values that each column may have to the positions that such keys may have, in every scheme. */
public final class Pruning {
    private Pruning() {}

    /** Whether bounds on a column, and not only its exact values, can rule out positions. */
    public static boolean usesOrder(PartitionFunction function, int column) {
        return function.inside().scheme() instanceof Scheme.Range
                || (function.scheme() instanceof Scheme.Listed && column == 0);
    }

    /** Likewise for the start of a text. */
    public static boolean usesPrefix(PartitionFunction function, int column) {
        return usesOrder(function, column) || hasTags(function.inside());
    }

    /** @param budget how many combinations of values it may try, if that is more than a column lists */
    static List<Interval> positions(PartitionFunction function, List<Values> columns, int budget) {
        if (function.scheme() instanceof Scheme.Listed list) {
            return inGroups(function, list, columns, budget);
        }
        int limit = Math.max(budget, columns.stream().mapToInt(Values::size).sum());
        List<List<KeyValue>> starts = List.of(List.of());
        for (Values column : columns) {
            Set<KeyValue> listed = listed(function, column);
            if (listed == null || (long) starts.size() * listed.size() > limit) {
                return function.scheme() instanceof Scheme.Range range
                        ? inBuckets(range, ranges(starts, listed == null ? column : Values.any()))
                        : List.of(Interval.ALL);
            }
            starts = extended(starts, listed);
        }
        return points(function, starts.stream());
    }

    private static List<Interval> inGroups(
            PartitionFunction function, Scheme.Listed list, List<Values> columns, int budget) {
        Values first = columns.get(0);
        Collection<KeyValue> candidates = first instanceof Values.Among among
                ? among.values()
                : list.groups().keySet();
        Stream<KeyValue> grouped =
                candidates.stream().filter(list.groups()::containsKey).filter(first::contains);
        if (columns.size() == 1) {
            return points(function, grouped.map(List::of));
        }
        List<Interval> inside = positions(function.inside(), PartitionFunction.insideOf(columns), budget);
        return behind(grouped.mapToInt(list.groups()::get).distinct(), inside);
    }

    /** Values that stand for all of a column's; null if there are too many to list. */
    private static @Nullable Set<KeyValue> listed(PartitionFunction function, Values column) {
        if (column instanceof Values.Prefixed text
                && hasTags(function)
                && !text.prefix().tag().equals(text.prefix())) {
            return Set.of(text.prefix());
        }
        return column instanceof Values.Among among ? among.values() : null;
    }

    private static boolean hasTags(PartitionFunction function) {
        return function.scheme() instanceof Scheme.Hashed hashed && hashed.tags();
    }

    private static List<List<KeyValue>> extended(List<List<KeyValue>> starts, Set<KeyValue> values) {
        List<List<KeyValue>> longer = new ArrayList<>();
        for (List<KeyValue> start : starts) {
            for (KeyValue value : values) {
                List<KeyValue> key = new ArrayList<>(start);
                key.add(value);
                longer.add(key);
            }
        }
        return longer;
    }

    private static List<Interval> points(PartitionFunction function, Stream<List<KeyValue>> keys) {
        return keys.map(function::positionOf)
                .filter(Objects::nonNull)
                .map(Interval::startingWith)
                .toList();
    }

    /** The keys that begin with one of the starts, and go on with one of the values. */
    private static List<Interval> ranges(List<List<KeyValue>> starts, Values next) {
        List<Interval> ranges = new ArrayList<>();
        for (List<KeyValue> start : starts) {
            Position prefix = start.stream().map(KeyValue::ordered).reduce(Position.START, Position::then);
            next.ordered().forEach(range -> ranges.add(start.isEmpty() ? range : range.behind(prefix)));
        }
        return ranges;
    }

    private static List<Interval> inBuckets(Scheme.Range range, List<Interval> ranges) {
        return range.salt() > 1 ? behind(IntStream.range(0, range.salt()), ranges) : ranges;
    }

    /** The parts behind each index. Where that makes too many, the gaps between them are closed. */
    private static List<Interval> behind(IntStream indexes, List<Interval> parts) {
        List<Position> prefixes = indexes.mapToObj(Position::ofIndex).toList();
        List<Interval> sorted = new Intervals(parts).parts();
        List<Interval> kept = (prefixes.size() - 1L) * sorted.size() > 10L * KeySet.MAX_COMBINATIONS
                ? List.of(new Interval(
                        sorted.get(0).lower(), sorted.get(sorted.size() - 1).upper()))
                : sorted;
        return prefixes.stream()
                .flatMap(prefix -> kept.stream().map(part -> part.behind(prefix)))
                .toList();
    }
}
