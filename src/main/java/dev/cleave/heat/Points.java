package dev.cleave.heat;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The load of a keyspace by position. To stay small it joins light neighbours, but never across a partition's bound. So each
 * partition's sum is exact, and the sum up to any other position is nearly so.
 */
final class Points {
    /** Neighbours are joined until they have one part in so many of the requests. */
    static final int PARTS = 512;

    private static final class Point {
        final Position position;
        double reads;
        double writes;
        double bytes;
        double nanos;

        Point(Position position) {
            this.position = position;
        }

        double requests() {
            return reads + writes;
        }

        void add(Point other) {
            reads += other.reads;
            writes += other.writes;
            bytes += other.bytes;
            nanos += other.nanos;
        }
    }

    private Map<Position, Point> points = new HashMap<>();
    private int limit = 4 * PARTS;

    void add(Hit hit, double requests, double bytes, double nanos, Placement placement) {
        Point point = points.computeIfAbsent(hit.position(), Point::new);
        if (hit.access().writes()) {
            point.writes += requests;
        } else {
            point.reads += requests;
        }
        point.bytes += bytes;
        point.nanos += nanos;
        if (points.size() > limit) {
            shrink(placement);
        }
    }

    void addAll(Points other) {
        other.points.forEach((position, point) ->
                points.computeIfAbsent(position, Point::new).add(point));
    }

    /** Leaves at most one point for each partition, and two for each of the parts. */
    void shrink(Placement placement) {
        List<Point> sorted = new ArrayList<>(points.values());
        sorted.sort(Comparator.comparing(point -> point.position));
        double part = sorted.stream().mapToDouble(Point::requests).sum() / PARTS;
        points = new HashMap<>();
        for (int from = 0, to; from < sorted.size(); from = to) {
            Interval partition =
                    placement.partitionOf(sorted.get(from).position).interval();
            double requests = sorted.get(from).requests();
            for (to = from + 1; to < sorted.size() && requests < part; to++) {
                Point next = sorted.get(to);
                if (next.requests() >= part || !partition.contains(next.position)) {
                    break;
                }
                requests += next.requests();
            }
            join(sorted.subList(from, to), requests);
        }
        limit = Math.max(4 * PARTS, 2 * points.size());
    }

    List<Report.Point> over(double seconds, boolean keyed) {
        return points.values().stream()
                .map(point -> new Report.Point(
                        point.position,
                        keyed,
                        (float) (point.reads / seconds),
                        (float) (point.writes / seconds),
                        (float) (point.bytes / seconds),
                        (float) (point.nanos / 1e6 / seconds)))
                .toList();
    }

    /** The median of the run takes the load of all. */
    private void join(List<Point> run, double requests) {
        int middle = 0;
        for (double soFar = run.get(0).requests(); soFar < requests / 2; ) {
            soFar += run.get(++middle).requests();
        }
        Point median = run.get(middle);
        for (int i = 0; i < run.size(); i++) {
            if (i != middle) {
                median.add(run.get(i));
            }
        }
        points.put(median.position, median);
    }
}
