package dev.cleave.heat;

import static java.util.stream.Collectors.toSet;

import dev.cleave.model.Access;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The requests that one statement makes of one keyspace: one for each key that it lists or row that it brings, and one for each
 * node that it scans. What several of its tables have in common counts once, for the first that is added.
 */
public final class Visit {
    /** Of a longer list, so many keys stand for all. */
    static final int MOST_KEYS = 256;

    /** No index holds a longer one, so it is not worth its memory. */
    private static final int LONGEST_KEY = 2704;

    /** No bound is longer, so the rest of a position cannot change its partition. */
    private static final int LONGEST_POSITION = 1024;

    final Keyspace keyspace;
    final List<Hit> hits = new ArrayList<>(1);
    private @Nullable Set<String> scanned;

    public Visit(Keyspace keyspace) {
        this.keyspace = keyspace;
    }

    /** Adds keys by their indexes, of which only some may be asked for. One that is null counts for nothing. */
    public void keys(Access access, int count, IntFunction<@Nullable List<KeyValue>> keys) {
        Set<Position> earlier = positionsSoFar();
        int taken = Math.min(count, MOST_KEYS);
        for (long i = 0; i < taken; i++) {
            int from = (int) (i * count / taken);
            int to = (int) ((i + 1) * count / taken);
            List<KeyValue> key = keys.apply(ThreadLocalRandom.current().nextInt(from, to));
            Position whole = key == null ? null : keyspace.function().positionOf(key);
            Position position = whole == null ? null : whole.cut(LONGEST_POSITION);
            if (key != null && position != null && !earlier.contains(position)) {
                hits.add(new Hit(position, position.equals(whole) ? ordered(key) : null, access, to - from));
            }
        }
    }

    /** Adds a key of which the position is known, and the ordered forms of its columns. */
    public void position(Access access, Position position, Position key) {
        if (hits.size() < MOST_KEYS
                && hits.stream().noneMatch(hit -> hit.position().equals(position))) {
            Position cut = position.cut(LONGEST_POSITION);
            hits.add(new Hit(cut, cut.equals(position) && key.cut(LONGEST_KEY).equals(key) ? key : null, access, 1));
        }
    }

    /** Adds a scan of these positions, so far as they lie on the nodes that the statement has used. */
    public void scan(Access access, Intervals positions, Collection<String> nodes, double requestsANode) {
        if (scanned == null) {
            scanned = new HashSet<>();
        }
        Set<String> earlier = scanned;
        Scans.pick(keyspace, positions, ThreadLocalRandom.current()).forEach((node, position) -> {
            if (nodes.contains(node) && earlier.add(node)) {
                hits.add(new Hit(position.cut(LONGEST_POSITION), null, access, requestsANode));
            }
        });
    }

    public double requests() {
        double requests = 0;
        for (Hit hit : hits) {
            requests += hit.requests();
        }
        return requests;
    }

    private Set<Position> positionsSoFar() {
        return hits.isEmpty() ? Set.of() : hits.stream().map(Hit::position).collect(toSet());
    }

    private static @Nullable Position ordered(List<KeyValue> key) {
        Position ordered = Position.START;
        for (KeyValue column : key) {
            if (column instanceof KeyValue.Bytes text && text.value().length > LONGEST_KEY) {
                return null;
            }
            ordered = ordered.then(column.ordered());
        }
        return ordered;
    }
}
