package dev.cleave.plan.index;

import dev.cleave.plan.Parameters;
import dev.cleave.plan.keys.Scan;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The client's parameters, and with them the nodes that hold all rows that matter to these scans. */
record Found(Parameters given, Set<Scan> scans, List<String> nodes) implements Parameters.Amended {
    @Override
    public @Nullable List<String> nodesOf(Scan scan) {
        return scans.contains(scan) ? nodes : null;
    }
}
