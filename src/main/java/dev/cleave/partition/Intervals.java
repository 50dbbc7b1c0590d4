package dev.cleave.partition;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A set of positions: what a node knows as the multirange {@code cleave.intervals}.
 *
 * @param parts in order, with a gap between any two
 */
public record Intervals(List<Interval> parts) {
    public static final Intervals NONE = new Intervals(List.of());
    public static final Intervals ALL = of(Interval.ALL);

    /** The parts may come in any order, and may touch or overlap. */
    public Intervals {
        List<Interval> joined = new ArrayList<>();
        for (Interval part : parts.stream().sorted(comparing(Interval::lower)).toList()) {
            Interval last = joined.isEmpty() ? null : joined.get(joined.size() - 1);
            if (last == null || !(last.contains(part.lower()) || part.lower().equals(last.upper()))) {
                joined.add(part);
            } else if (last.endsBefore(part)) {
                joined.set(joined.size() - 1, new Interval(last.lower(), part.upper()));
            }
        }
        parts = List.copyOf(joined);
    }

    public static Intervals of(Interval... parts) {
        return new Intervals(List.of(parts));
    }

    public boolean isEmpty() {
        return parts.isEmpty();
    }

    public boolean contains(Position position) {
        return parts.stream().anyMatch(part -> part.contains(position));
    }

    public boolean touches(Interval interval) {
        return parts.stream().anyMatch(part -> part.overlap(interval) != null);
    }

    public Intervals plus(Intervals other) {
        return new Intervals(Stream.concat(parts.stream(), other.parts.stream()).toList());
    }

    public Intervals overlap(Intervals other) {
        List<Interval> common = new ArrayList<>();
        for (int i = 0, j = 0; i < parts.size() && j < other.parts.size(); ) {
            Interval both = parts.get(i).overlap(other.parts.get(j));
            if (both != null) {
                common.add(both);
            }
            if (parts.get(i).endsBefore(other.parts.get(j))) {
                i++;
            } else {
                j++;
            }
        }
        return new Intervals(common);
    }

    /** The text of a {@code cleave.intervals}. */
    public String text() {
        return parts.stream()
                .map(part -> "[" + bound(part.lower()) + "," + (part.upper() == null ? "" : bound(part.upper())) + ")")
                .collect(joining(",", "{", "}"));
    }

    private static String bound(Position position) {
        return "\\\\x" + position.hex();
    }
}
