package dev.cleave.console;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What the page needs to draw a keyspace. Its size does not grow with the partitions. Places are those of an {@link
 * Axis}, and rates are requests a second.
 *
 * @param coarse there are too many partitions, so the arcs are equal, and each has the node that owns its middle
 * @param heat the rate in each of so many equal parts
 * @param pins the isolated keys
 * @param strays what is arriving somewhere, or awaits clean-up
 */
record Drawing(
        boolean ordered,
        boolean coarse,
        int partitions,
        List<Axis.Section> sections,
        List<Arc> arcs,
        List<Owner> owners,
        double[] heat,
        List<Pin> pins,
        List<Span> strays) {
    static final int MOST_ARCS = 360;
    static final int MOST_BARS = 90;
    static final int MOST_PINS = 64;

    /** Where keys are in order, it has the keys at its ends. */
    record Arc(
            double from,
            double to,
            String node,
            double rate,
            @Nullable String lower,
            @Nullable String upper) {}

    /** These figures are exact, however coarse the arcs. */
    record Owner(String node, int partitions, double share, double rate) {
        Owner plus(Owner more) {
            return new Owner(node, partitions + more.partitions, share + more.share, rate + more.rate);
        }
    }

    record Pin(double at, String node) {}

    record Span(double from, double to) {}

    /** The last argument spells bounds as keys. */
    static Drawing of(
            Keyspace keyspace, Map<Position, Double> load, Function<List<Position>, List<@Nullable String>> spelling) {
        List<Partition> partitions = keyspace.placement().partitions();
        Axis axis = axisOf(keyspace);
        double[] rates = new double[partitions.size()];
        load.forEach((position, rate) -> rates[axis.partitionOf(position)] += rate);
        boolean coarse = partitions.size() > MOST_ARCS;
        List<@Nullable String> bounds = axis.isOrdered() && !coarse
                ? spelling.apply(
                        partitions.stream().map(each -> each.interval().lower()).toList())
                : List.of();

        List<Arc> arcs = new ArrayList<>();
        Map<String, Owner> owners = new TreeMap<>();
        for (int i = 0; i < partitions.size(); i++) {
            Partition partition = partitions.get(i);
            String node = partition.node();
            double from = axis.from(partition.interval());
            double to = axis.to(partition.interval());
            arcs.add(new Arc(from, to, node, rates[i], bound(bounds, i), bound(bounds, i + 1)));
            owners.merge(node, new Owner(node, 1, to - from, rates[i]), Owner::plus);
        }
        return new Drawing(
                axis.isOrdered(),
                coarse,
                partitions.size(),
                axis.sections(),
                coarse ? coarsened(arcs, binned(load, axis, MOST_ARCS)) : arcs,
                List.copyOf(owners.values()),
                binned(load, axis, axis.isOrdered() ? Math.min(partitions.size(), MOST_BARS) : MOST_BARS),
                partitions.stream()
                        .filter(Partition::pinned)
                        .limit(MOST_PINS)
                        .map(each -> new Pin(axis.at(each.interval().lower()), each.node()))
                        .toList(),
                spans(keyspace.strays().values().stream().reduce(Intervals.NONE, Intervals::plus), axis));
    }

    static Axis axisOf(Keyspace keyspace) {
        return new Axis(keyspace.function().scheme(), keyspace.placement().partitions());
    }

    private static @Nullable String bound(List<@Nullable String> bounds, int index) {
        return index < bounds.size() ? bounds.get(index) : null;
    }

    private static double[] binned(Map<Position, Double> load, Axis axis, int count) {
        double[] bins = new double[count];
        load.forEach((position, rate) -> bins[Math.min(count - 1, (int) (axis.at(position) * count))] += rate);
        return bins;
    }

    private static List<Arc> coarsened(List<Arc> exact, double[] rates) {
        double[] ends = exact.stream().mapToDouble(Arc::to).toArray();
        return IntStream.range(0, MOST_ARCS)
                .mapToObj(i -> {
                    int found = Arrays.binarySearch(ends, (i + 0.5) / MOST_ARCS);
                    String node = exact.get(found >= 0 ? found : -found - 1).node();
                    return new Arc((double) i / MOST_ARCS, (i + 1.0) / MOST_ARCS, node, rates[i], null, null);
                })
                .toList();
    }

    /** Each is wide enough to be seen, and those that then touch are joined. */
    private static List<Span> spans(Intervals intervals, Axis axis) {
        List<Span> spans = new ArrayList<>();
        intervals.parts().forEach(part -> {
            double from = Math.min(axis.from(part), 1 - 1.0 / MOST_ARCS);
            double to = Math.max(axis.to(part), from + 1.0 / MOST_ARCS);
            boolean touches = !spans.isEmpty() && spans.get(spans.size() - 1).to() >= from;
            spans.add(new Span(touches ? spans.remove(spans.size() - 1).from() : from, to));
        });
        return spans;
    }
}
