package dev.cleave.plan.utility;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The routing of DDL that commits on each node alone, and that may yet prove impossible across them. */
record Undoable(Routing ddl, String uniqueIndex, List<Plan.Task> undoing) implements Routing {
    @Override
    public Effects effects() {
        return ddl.effects();
    }

    @Override
    public @Nullable String oneNode(Parameters parameters, String preferred) {
        return ddl.oneNode(parameters, preferred);
    }

    @Override
    public Plan plan(Bindings bindings) {
        return ddl.plan(bindings);
    }
}
