package dev.cleave.partition;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The keys that some conditions on their columns allow. Where the exact set would take too many combinations to write
 * down, it is a larger one. Immutable.
 */
public final class KeySet {
    public static final KeySet ALL = new KeySet(List.of(Map.of()));
    public static final KeySet NONE = new KeySet(List.of());

    /** How many combinations of values are worked out, beyond those that the conditions spell out themselves. */
    static final int MAX_COMBINATIONS = 10_000;

    /** A key belongs if it fits any of them. Each gives the values of some columns, by their indexes. */
    private final List<Map<Integer, Values>> alternatives;

    private KeySet(List<Map<Integer, Values>> alternatives) {
        this.alternatives = alternatives;
    }

    /** The keys that have one of the values in a column. */
    public static KeySet where(int column, Values values) {
        return values.size() == 0 ? NONE : new KeySet(List.of(Map.of(column, values)));
    }

    public static KeySet union(List<KeySet> sets) {
        List<Map<Integer, Values>> alternatives = new ArrayList<>();
        Map<Integer, Set<KeyValue>> lists = new HashMap<>();
        for (KeySet set : sets) {
            for (Map<Integer, Values> alternative : set.alternatives) {
                if (alternative.isEmpty()) {
                    return ALL;
                }
                Map.Entry<Integer, Values> first =
                        alternative.entrySet().iterator().next();
                if (alternative.size() == 1 && first.getValue() instanceof Values.Among among) {
                    lists.computeIfAbsent(first.getKey(), column -> new HashSet<>())
                            .addAll(among.values());
                } else {
                    alternatives.add(alternative);
                }
            }
        }
        lists.forEach((column, values) -> alternatives.add(Map.of(column, new Values.Among(values))));
        return new KeySet(alternatives);
    }

    public KeySet and(KeySet other) {
        if (this == ALL || other == ALL) {
            return this == ALL ? other : this;
        }
        long mine = size();
        long theirs = other.size();
        long work = alternatives.size() * theirs + other.alternatives.size() * mine;
        if (work > 4 * (mine + theirs) + MAX_COMBINATIONS) {
            return mine <= theirs ? this : other;
        }
        List<Map<Integer, Values>> common = new ArrayList<>();
        for (Map<Integer, Values> left : alternatives) {
            for (Map<Integer, Values> right : other.alternatives) {
                Map<Integer, Values> both = new HashMap<>(left);
                right.forEach((column, values) -> both.merge(column, values, Values::and));
                if (both.values().stream().allMatch(values -> values.size() > 0)) {
                    common.add(both);
                }
            }
        }
        return new KeySet(common);
    }

    /** The keys whose column {@code to} has a value that column {@code from} has in one of these. */
    public KeySet passed(int from, int to) {
        return union(alternatives.stream()
                .map(alternative -> alternative.containsKey(from) ? where(to, alternative.get(from)) : ALL)
                .toList());
    }

    /** The positions of all these keys, and perhaps more. */
    public Intervals positions(PartitionFunction function) {
        if (this == ALL) {
            return Intervals.ALL;
        }
        List<Interval> parts = new ArrayList<>();
        for (Map<Integer, Values> alternative : alternatives) {
            List<Values> columns = IntStream.range(0, function.types().size())
                    .mapToObj(column -> alternative.getOrDefault(column, Values.any()))
                    .toList();
            parts.addAll(Pruning.positions(function, columns, MAX_COMBINATIONS / alternatives.size()));
        }
        return new Intervals(parts);
    }

    /** The keys themselves, if every column has its values listed and they make few enough combinations; otherwise null. */
    public @Nullable List<List<KeyValue>> listed(int width) {
        Set<List<KeyValue>> keys = new HashSet<>();
        for (Map<Integer, Values> alternative : alternatives) {
            List<List<KeyValue>> starts = List.of(List.of());
            for (int column = 0; column < width; column++) {
                if (!(alternative.get(column) instanceof Values.Among among)
                        || (column > 0 && keys.size() + (long) starts.size() * among.size() > MAX_COMBINATIONS)) {
                    return null;
                }
                starts = starts.stream()
                        .flatMap(start -> among.values().stream()
                                .map(value -> Stream.concat(start.stream(), Stream.of(value))
                                        .toList()))
                        .toList();
            }
            keys.addAll(starts);
        }
        return List.copyOf(keys);
    }

    private long size() {
        long size = 0;
        for (Map<Integer, Values> alternative : alternatives) {
            for (Values values : alternative.values()) {
                size += values.size();
            }
        }
        return size;
    }
}
