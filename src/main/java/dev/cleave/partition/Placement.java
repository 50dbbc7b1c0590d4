package dev.cleave.partition;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Which node owns each token. Immutable. Two placements that give every token the same owner are equal. */
public final class Placement {
    /** The tokens from {@code first} to {@code last}, both included, and their owner. */
    public record Run(long first, long last, String node) {
        public Run {
            if (first > last) {
                throw new IllegalArgumentException("a run cannot end at " + last + ", before its start at " + first);
            }
        }

        /** The text of an {@code int8range}. The outer ends are open: no bigint follows the largest. */
        public String range() {
            return (first == Long.MIN_VALUE ? "(" : "[" + first) + "," + (last == Long.MAX_VALUE ? "" : last + 1) + ")";
        }
    }

    private final List<Run> runs;
    private final long[] firsts;
    private final List<String> owners;

    /** The runs must be in order and cover each token once. Neighbours with the same owner are joined. */
    public Placement(List<Run> runs) {
        requireCover(runs);
        this.runs = joinNeighbours(runs);
        this.firsts = this.runs.stream().mapToLong(Run::first).toArray();
        this.owners = this.runs.stream().map(Run::node).distinct().toList();
    }

    public static Placement allOn(String node) {
        return new Placement(List.of(new Run(Long.MIN_VALUE, Long.MAX_VALUE, node)));
    }

    /** One run of whole slots for each node, in the map's order, within one slot of its share of the weight. */
    public static Placement spread(Map<String, ? extends Number> weights) {
        double total =
                weights.values().stream().mapToDouble(Number::doubleValue).reduce(0, Double::sum);
        if (!Double.isFinite(total) || total <= 0 || weights.values().stream().anyMatch(w -> w.doubleValue() < 0)) {
            throw new IllegalArgumentException("weights must be finite, not negative and not all zero: " + weights);
        }
        List<Run> runs = new ArrayList<>();
        double given = 0;
        int next = 0;
        for (Map.Entry<String, ? extends Number> node : weights.entrySet()) {
            given += node.getValue().doubleValue();
            int end = (int) Math.round(given / total * Slots.COUNT);
            if (end > next) {
                runs.add(new Run(Slots.firstToken(next), Slots.lastToken(end - 1), node.getKey()));
                next = end;
            }
        }
        return new Placement(runs);
    }

    /** This placement, but with the tokens of one run given to its node. */
    public Placement with(Run given) {
        List<Run> changed = new ArrayList<>();
        runs.stream()
                .filter(run -> run.first() < given.first())
                .forEach(run -> changed.add(new Run(run.first(), Math.min(run.last(), given.first() - 1), run.node())));
        changed.add(given);
        runs.stream()
                .filter(run -> run.last() > given.last())
                .forEach(run -> changed.add(new Run(Math.max(run.first(), given.last() + 1), run.last(), run.node())));
        return new Placement(changed);
    }

    /** Hot. */
    public String ownerOf(long token) {
        int found = Arrays.binarySearch(firsts, token);
        return runs.get(found >= 0 ? found : -found - 2).node();
    }

    /** The nodes that own any token, in the order of their lowest. */
    public List<String> owners() {
        return owners;
    }

    public List<Run> runs() {
        return runs;
    }

    /** The node's tokens as the text of an {@code int8multirange}. */
    public String multirangeOf(String node) {
        return runs.stream()
                .filter(run -> run.node().equals(node))
                .map(Run::range)
                .collect(joining(",", "{", "}"));
    }

    private static void requireCover(List<Run> runs) {
        long next = Long.MIN_VALUE;
        boolean complete = false;
        for (Run run : runs) {
            if (complete || run.first() != next) {
                throw new IllegalArgumentException("a gap or an overlap comes before " + run);
            }
            complete = run.last() == Long.MAX_VALUE;
            next = run.last() + 1;
        }
        if (!complete) {
            throw new IllegalArgumentException("no node owns the tokens from " + next);
        }
    }

    private static List<Run> joinNeighbours(List<Run> runs) {
        List<Run> joined = new ArrayList<>();
        for (Run run : runs) {
            int last = joined.size() - 1;
            if (last >= 0 && joined.get(last).node().equals(run.node())) {
                joined.set(last, new Run(joined.get(last).first(), run.last(), run.node()));
            } else {
                joined.add(run);
            }
        }
        return List.copyOf(joined);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Placement that && runs.equals(that.runs);
    }

    @Override
    public int hashCode() {
        return runs.hashCode();
    }

    @Override
    public String toString() {
        return runs.stream().map(run -> run.range() + " " + run.node()).collect(joining(", "));
    }
}
