package dev.cleave.plan.read;

import static java.util.Comparator.comparing;
import static java.util.Comparator.naturalOrder;
import static java.util.Comparator.nullsLast;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Visits;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Puts the tasks of a merge in the order of a range key, with the {@link Visits} that let it stop early.
 *
 * @param reach the positions of the rows that the query can return
 * @param types of the leading sort keys, which are the leading columns of the range
 */
public record Itinerary(Keyspace keyspace, Intervals reach, List<KeyType> types, List<Plan.SortKey> keys) {
    private static final Interval VALUES = Interval.startingWith(Position.ofIndex(KeyValue.PRESENT));
    private static final Interval NULLS = Interval.startingWith(KeyValue.NULL.ordered());

    /**
     * A merge that starts each task only when it gets to that node's rows.
     *
     * @param nullable whether the range's first column can be NULL
     */
    public Plan.Merge merge(List<Plan.Task> tasks, boolean nullable) {
        boolean descending = keys.get(0).descending();
        Comparator<Interval> order = descending
                ? comparing(Interval::upper, nullsLast(Comparator.<Position>naturalOrder()))
                        .reversed()
                : comparing(Interval::lower, naturalOrder());
        List<Map.Entry<Plan.Task, Interval>> stops = tasks.stream()
                .map(task -> Map.entry(task, spanOf(task.node(), nullable)))
                .sorted(Map.Entry.comparingByValue(order))
                .toList();
        return new Plan.Merge(
                stops.stream().map(Map.Entry::getKey).toList(),
                keys,
                new Visits(
                        types,
                        descending,
                        nullIsLeast(),
                        stops.stream().map(Map.Entry::getValue).toList()));
    }

    private boolean nullIsLeast() {
        return keys.get(0).nullsFirst() != keys.get(0).descending();
    }

    private Interval spanOf(String node, boolean nullable) {
        List<Interval> spans = new ArrayList<>();
        for (Interval ranks : ranksOf(
                keyspace.placement().ownedBy(node).overlap(reach).parts(),
                keyspace.function().scheme())) {
            Stream.ofNullable(ranks.overlap(VALUES)).forEach(spans::add);
            Interval nulls = nullable ? ranks.overlap(NULLS) : null;
            if (nulls != null) {
                spans.add(nullIsLeast() ? Interval.startingWith(Visits.BEFORE_VALUES) : nulls);
            }
        }
        List<Interval> parts = new Intervals(spans).parts();
        if (parts.isEmpty()) {
            // The node has no row for this query, so any span is true. This one comes last.
            return keys.get(0).descending() ? new Interval(Position.START, Visits.BEFORE_VALUES) : NULLS;
        }
        return new Interval(parts.get(0).lower(), parts.get(parts.size() - 1).upper());
    }

    private static List<Interval> ranksOf(List<Interval> positions, Scheme scheme) {
        if (scheme instanceof Scheme.Listed list) {
            return ranksOf(withinRuns(positions, list.zones().size()), list.inside());
        }
        return scheme instanceof Scheme.Range range && range.salt() > 1
                ? withinRuns(positions, range.salt())
                : positions;
    }

    /** Drops the first byte of each position, which says in which of so many groups or buckets it lies. */
    private static List<Interval> withinRuns(List<Interval> positions, int runs) {
        List<Interval> inner = new ArrayList<>();
        for (Interval interval : positions) {
            for (int index = interval.lower().index(); index < runs; index++) {
                Interval run = Interval.startingWith(Position.ofIndex(index));
                Interval part = interval.overlap(run);
                if (part == null) {
                    break;
                }
                Position end = part.endsBefore(run) ? part.upper() : null;
                inner.add(new Interval(part.lower().rest(), end == null ? null : end.rest()));
            }
        }
        return inner;
    }
}
