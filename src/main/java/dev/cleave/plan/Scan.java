package dev.cleave.plan;

import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One use of a spread table, and what the statement reveals about the keys that matter to it. Leaving out rows of this
 * scan does not change the statement's result so long as those remain whose keys are within every pin, and among the
 * keys of every scan that it follows.
 */
final class Scan {
    final Relation table;
    final Sharding sharding;
    /** Its place in the order of binding; see {@link Extent}. */
    final int position;

    private final List<Pin> pins = new ArrayList<>();
    private final List<Scan> leaders = new ArrayList<>();

    Scan(Relation table, Sharding sharding, int position) {
        this.table = table;
        this.sharding = sharding;
        this.position = position;
    }

    void pin(Pin pin) {
        pins.add(pin);
    }

    void follow(Scan leader) {
        if (leader != this && sharding.isColocatedWith(leader.sharding)) {
            leaders.add(leader);
        }
    }

    /** Drops all that is known, for a scan that turns out to stand for new rows. */
    void release() {
        pins.clear();
        leaders.clear();
    }

    /** The keys that matter: those within its own pins and the pins of all that it follows. */
    Pin keys() {
        if (leaders.isEmpty()) {
            return Pin.intersection(pins);
        }
        return Pin.intersection(
                followed().stream().flatMap(scan -> scan.pins.stream()).toList());
    }

    /** The nodes that may hold rows that matter, in the cluster's order. There is always at least one. */
    List<String> nodes(Cluster cluster, Bindings bindings) {
        Set<String> pinned = keys().nodes(bindings.parameters());
        Collection<String> nodes =
                pinned == null ? sharding.keyspace().placement().owners() : pinned;
        return nodes.isEmpty()
                ? List.of(bindings.preferred())
                : cluster.nodes().stream().filter(nodes::contains).toList();
    }

    /**
     * Finds a scan by whose rows a query can be divided among the nodes. The query must be linear in it, and all its
     * other scans must follow it: each node then holds all that its share of the anchor's rows needs.
     *
     * @param drivers the scans in which the query is linear
     * @param scans all the scans of the query
     */
    static @Nullable Scan anchor(List<Scan> drivers, List<Scan> scans) {
        Set<Scan> inside = new HashSet<>(scans);
        List<Scan> candidates = new ArrayList<>(drivers);
        for (int i = 0; i < scans.size() && !candidates.isEmpty(); i++) {
            candidates.retainAll(scans.get(i).followed(inside::contains));
        }
        return candidates.isEmpty() ? null : candidates.get(0);
    }

    /** This scan and all that it follows, directly or not. */
    Set<Scan> followed() {
        return followed(scan -> true);
    }

    private Set<Scan> followed(Predicate<Scan> allowed) {
        Set<Scan> found = new LinkedHashSet<>(List.of(this));
        Deque<Scan> pending = new ArrayDeque<>(found);
        while (!pending.isEmpty()) {
            for (Scan leader : pending.remove().leaders) {
                if (allowed.test(leader) && found.add(leader)) {
                    pending.add(leader);
                }
            }
        }
        return found;
    }
}
