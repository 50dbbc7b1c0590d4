package dev.cleave.execute;

import dev.cleave.heat.Visit;
import dev.cleave.model.Access;
import dev.cleave.model.Cluster;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.Findings;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Touch;
import dev.cleave.plan.index.Seek;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Where one execution has been, beyond what its parameters tell. */
final class Trail implements Findings {
    private record Followed(Parameters given, Findings findings) implements Parameters.Amended {}

    private List<String> nodes;
    private @Nullable Lookup lookup;
    private @Nullable Parameters answered;
    private @Nullable IntFunction<List<KeyValue>> storedKeys;
    private int storedRows;
    private boolean cached;

    Trail(List<String> nodes) {
        this.nodes = nodes;
    }

    /** That of a read which the router has answered from its cache. */
    static Trail ofCacheHit() {
        Trail trail = new Trail(List.of());
        trail.cached = true;
        return trail;
    }

    /** The list grows as the plan runs. */
    void ran(List<String> visited, @Nullable Lookup consulted) {
        nodes = visited;
        lookup = consulted;
    }

    /** The parameters to plan with, so that this hears what the planner finds. */
    Parameters following(Parameters parameters) {
        return new Followed(parameters, this);
    }

    /** Later answers are for statements that the planner has derived. */
    @Override
    public void answered(Parameters parameters) {
        if (answered == null) {
            answered = parameters;
        }
    }

    @Override
    public void stored(int rows, IntFunction<List<KeyValue>> keyOfRow) {
        storedRows = rows;
        storedKeys = keyOfRow;
    }

    Collection<Visit> visits(List<Touch> touches, Parameters given, Cluster cluster) {
        Parameters parameters = answered == null ? given : answered;
        Map<String, Visit> visits = new HashMap<>(2);
        for (Touch touch : touches) {
            Keyspace keyspace =
                    cluster.keyspaces().getOrDefault(touch.keyspace().name(), touch.keyspace());
            add(touch, parameters, visits.computeIfAbsent(keyspace.name(), name -> new Visit(keyspace)));
        }
        Keyspace index = cluster.keyspaces().get(GlobalIndex.KEYSPACE);
        if (lookup != null && index != null) {
            Visit visit = visits.computeIfAbsent(index.name(), name -> new Visit(index));
            Access reading = new Access(Access.Kind.READ, 0, false);
            List<Long> tokens = List.copyOf(lookup.tokens());
            visit.keys(reading, tokens.size(), i -> List.of(new KeyValue.Whole(tokens.get(i))));
        }
        return visits.values();
    }

    private void add(Touch touch, Parameters parameters, Visit visit) {
        Access access = cached ? touch.access().cached() : touch.access();
        if (storedKeys != null && access.kind() == Access.Kind.INSERT) {
            visit.keys(access, storedRows, storedKeys);
            return;
        }
        List<Seek.Entry> found = lookup == null ? List.of() : lookup.found();
        List<List<KeyValue>> keys = touch.keys().apply(parameters);
        if (!found.isEmpty()) {
            found.forEach(entry -> visit.position(access, entry.position(), entry.key()));
        } else if (keys != null) {
            visit.keys(access, keys.size(), keys::get);
        } else {
            visit.scan(access, touch.positions().apply(parameters), nodes, 1);
        }
    }
}
