package dev.cleave.heat;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.HashMap;
import java.util.Map;
import java.util.random.RandomGenerator;

/** Finds positions to stand for a scan, so that many scans together spread over all that they cover. */
final class Scans {
    private Scans() {}

    /** For each owner of the positions, one of its own: any token, or else where the scan enters any of its ranges. */
    static Map<String, Position> pick(Keyspace keyspace, Intervals positions, RandomGenerator random) {
        boolean hashed = keyspace.function().inside().scheme() instanceof Scheme.Hashed;
        boolean grouped = keyspace.function().scheme() instanceof Scheme.Listed;
        Map<String, Double> totals = new HashMap<>();
        Map<String, Position> picked = new HashMap<>();
        for (Interval part : positions.parts()) {
            for (Partition partition : keyspace.placement().overlapping(part)) {
                Interval piece = partition.interval().overlap(part);
                if (piece == null) {
                    continue;
                }
                Tokens tokens = hashed ? Tokens.in(piece, grouped) : null;
                double weight = tokens == null ? 1 : tokens.count();
                if (random.nextDouble() * totals.merge(partition.node(), weight, Double::sum) < weight) {
                    Position any = tokens == null ? piece.lower() : tokens.any(random);
                    picked.put(partition.node(), piece.contains(any) ? any : piece.lower());
                }
            }
        }
        return picked;
    }

    /** The tokens from {@code first} up to {@code end}, each behind a prefix. */
    private record Tokens(Position prefix, long first, long end) {
        /** Of a list's positions, those in the first group. */
        static Tokens in(Interval piece, boolean grouped) {
            Position lower = piece.lower();
            Position upper = piece.upper();
            if (!grouped) {
                return new Tokens(Position.START, lower.token(), upper == null ? Long.MAX_VALUE : upper.token());
            }
            long end = upper == null || upper.index() != lower.index()
                    ? Long.MAX_VALUE
                    : upper.rest().token();
            return new Tokens(Position.ofIndex(lower.index()), lower.rest().token(), end);
        }

        double count() {
            return Math.max(1, (double) end - (double) first);
        }

        Position any(RandomGenerator random) {
            return prefix.then(Position.ofToken(first < end ? random.nextLong(first, end) : first));
        }
    }
}
