package dev.cleave.console;

import static java.util.Comparator.comparing;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Lays a keyspace out from 0 to 1. Tokens are drawn to scale, with an equal share for each zone of a list. Keys in order
 * have no scale, so each of their partitions gets an equal share.
 */
final class Axis {
    /** Where a zone or a bucket starts. */
    record Section(double from, String name) {}

    private final List<Partition> partitions;
    private final List<String> zones;
    private final Scheme inside;

    Axis(Scheme scheme, List<Partition> partitions) {
        this.partitions = partitions;
        zones = scheme instanceof Scheme.Listed list ? list.zones() : List.of();
        inside = scheme instanceof Scheme.Listed list ? list.inside() : scheme;
    }

    boolean isOrdered() {
        return inside instanceof Scheme.Range;
    }

    int partitionOf(Position position) {
        int found = Collections.binarySearch(
                partitions,
                new Partition(new Interval(position, null), ""),
                comparing(partition -> partition.interval().lower()));
        return found >= 0 ? found : -found - 2;
    }

    /** Where a key is drawn. */
    double at(Position key) {
        return isOrdered() ? (partitionOf(key) + 0.5) / partitions.size() : start(key);
    }

    double from(Interval interval) {
        return start(interval.lower());
    }

    /** Among keys in order, that is the end of the last partition which it touches. */
    double to(Interval interval) {
        Position upper = interval.upper();
        if (upper == null) {
            return 1;
        }
        boolean cuts = isOrdered()
                && !partitions.get(partitionOf(upper)).interval().lower().equals(upper);
        return cuts ? (partitionOf(upper) + 1.0) / partitions.size() : start(upper);
    }

    List<Section> sections() {
        int salt = inside instanceof Scheme.Range range ? range.salt() : 1;
        List<Section> sections = new ArrayList<>();
        for (int zone = 0; zone < zones.size(); zone++) {
            sections.add(new Section(start(Position.ofIndex(zone)), zones.get(zone)));
        }
        for (int bucket = 0; zones.isEmpty() && salt > 1 && bucket < salt; bucket++) {
            sections.add(new Section(start(Position.ofIndex(bucket)), "bucket " + bucket));
        }
        return sections;
    }

    private double start(Position position) {
        if (isOrdered()) {
            return (double) partitionOf(position) / partitions.size();
        }
        return zones.isEmpty()
                ? fraction(position)
                : Math.min(1, (position.index() + fraction(position.rest())) / zones.size());
    }

    private static double fraction(Position token) {
        return 0.5 + (double) token.token() / 0x1p64;
    }
}
