package dev.cleave.plan;

import dev.cleave.model.Cluster;
import java.util.Arrays;
import java.util.Collection;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The routing of an analysed statement: one node if that is enough, or else whatever its strategies find. */
final class Routed implements Routing {
    private final Analysis analysis;
    private final Function<Bindings, Plan> acrossNodes;
    private final Effects effects;
    private final Pin[] keys;
    private final boolean refused;
    private final @Nullable String required;

    Routed(Analysis analysis, Function<Bindings, Plan> acrossNodes) {
        this.analysis = analysis;
        this.acrossNodes = acrossNodes;
        this.effects = analysis.footprint.effects();
        this.refused = analysis.footprint.obstacle() != null;
        this.required = analysis.footprint.needsHome() ? Cluster.HOME : null;
        this.keys = new Pin[analysis.scans.size()];
        Arrays.setAll(keys, i -> analysis.scans.get(i).keys());
    }

    @Override
    public Effects effects() {
        return effects;
    }

    @Override
    public @Nullable String oneNode(Parameters parameters, String preferred) {
        if (refused) {
            return null;
        }
        String node = required;
        for (int i = 0; i < keys.length; i++) {
            Collection<String> nodes = keys[i].nodes(parameters);
            if (nodes == null) {
                nodes = analysis.scans.get(i).sharding.keyspace().placement().owners();
            }
            for (String needed : nodes) {
                if (node != null && !node.equals(needed)) {
                    return null;
                }
                node = needed;
            }
        }
        if (node != null) {
            return node;
        }
        return analysis.footprint.prefersHome ? Cluster.HOME : preferred;
    }

    @Override
    public Plan plan(Bindings bindings) {
        analysis.footprint.throwObstacle();
        String node = oneNode(bindings.parameters(), bindings.preferred());
        return node != null ? new Plan.Task(node, analysis.edit(bindings).apply()) : acrossNodes.apply(bindings);
    }
}
