package dev.cleave.admin;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;

import dev.cleave.balance.pilot.Charge;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.model.Keyspace;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the sizes of one keyspace up to date at little cost. Sampling reads rows, so a probe of the tables' lengths and
 * counters comes first. It tells whether any range can be near a threshold, and whether the last sample still holds.
 */
final class Gauge {
    /** The nodes rest so many times as long as a probe or a sample took. */
    private static final int REST = 50;

    /** A sample is outdated once this part of a threshold has come or gone. */
    private static final int STEPS = 8;

    /** After this long any write outdates it, since updates can change sizes unnoticed. */
    private static final Duration LIFE = Duration.ofMinutes(10);

    /** Of all owners together. See {@code cleave.bulk}. */
    private record Bulk(long bytes, long rows, long turnover, long stamp) {
        Bulk plus(Bulk other) {
            return new Bulk(bytes + other.bytes, rows + other.rows, turnover + other.turnover, stamp + other.stamp);
        }

        /** About how many bytes have come or gone. */
        double churnSince(Bulk before) {
            double row = (double) before.bytes / Math.max(1, before.rows);
            return Math.max((double) Math.abs(bytes - before.bytes), Math.abs(turnover - before.turnover) * row);
        }
    }

    private record Sample(Sizes sizes, Bulk bulk, Instant taken) {}

    private final InstantSource clock;
    private final Function<String, NodeSql> nodes;
    private final Function<Keyspace, Sizes> sampler;
    private Bulk bulk = new Bulk(0, 0, 0, 0);
    private @Nullable Sample sample;
    private Instant nextProbe = Instant.MIN;
    private Instant nextSample = Instant.MIN;

    Gauge(InstantSource clock, Function<String, NodeSql> nodes, Function<Keyspace, Sizes> sampler) {
        this.clock = clock;
        this.nodes = nodes;
        this.sampler = sampler;
    }

    /** Null if no range can be due to split or merge, or if the sample is outdated and the nodes are still resting. */
    @Nullable
    Sizes ofRanges(Keyspace keyspace, Charge charge) {
        Settings settings = charge.settings();
        boolean mayMerge = settings.mergeSize() > 0 && !charge.bounds().isEmpty();
        if (!mayMerge && settings.splitSize() == 0) {
            return null;
        }
        probe(keyspace);
        if (!mayMerge && bulk.bytes() <= settings.splitSize()) {
            return null;
        }
        Sample last = sample;
        double step = (double) (settings.splitSize() > 0 ? settings.splitSize() : settings.mergeSize()) / STEPS;
        if (last != null && bulk.churnSince(last.bulk()) < step && (isYoung(last) || bulk.equals(last.bulk()))) {
            return last.sizes();
        }
        return clock.instant().isBefore(nextSample) ? null : sample(keyspace);
    }

    /** Good enough to tell which rows are cheap to move. */
    Sizes roughly(Keyspace keyspace) {
        Sample last = sample;
        return last != null && isYoung(last) ? last.sizes() : sample(keyspace);
    }

    private boolean isYoung(Sample last) {
        return clock.instant().isBefore(last.taken().plus(LIFE));
    }

    private void probe(Keyspace keyspace) {
        Instant start = clock.instant();
        if (!start.isBefore(nextProbe)) {
            bulk = keyspace.placement().owners().stream()
                    .map(node -> bulkOn(nodes.apply(node), keyspace))
                    .reduce(Bulk::plus)
                    .orElseThrow();
            nextProbe = restAfter(start);
        }
    }

    private static Bulk bulkOn(NodeSql node, Keyspace keyspace) {
        List<Long> row = node.rows("SELECT * FROM cleave.bulk(" + literal(keyspace.name()) + ")").get(0).stream()
                .map(figure -> Long.valueOf(requireNonNull(figure)))
                .toList();
        return new Bulk(row.get(0), row.get(1), row.get(2), row.get(3));
    }

    private Sizes sample(Keyspace keyspace) {
        Instant start = clock.instant();
        try {
            Sizes sizes = sampler.apply(keyspace);
            sample = new Sample(sizes, bulk, start);
            return sizes;
        } finally {
            nextSample = restAfter(start);
        }
    }

    private Instant restAfter(Instant start) {
        Duration rest = Duration.between(start, clock.instant()).multipliedBy(REST);
        return start.plus(rest.compareTo(LIFE) < 0 ? rest : LIFE);
    }
}
