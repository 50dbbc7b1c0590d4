package dev.cleave.plan.index;

import static java.util.stream.Collectors.toSet;

import dev.cleave.model.GlobalIndex;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.plan.Touch;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.sql.Query;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The routing of a client's statement whose rows a global index may find. */
public record Seeking(Routing routing, Effects effects, List<Seek> seeks) implements Routing {
    /** The routing itself if no index can. */
    public static Routing of(Routing routing, Analysis analysis, Query tree) {
        List<Seek> seeks = Seek.allIn(analysis, tree);
        if (seeks.isEmpty()) {
            return routing;
        }
        Set<Integer> entries = seeks.stream()
                .flatMap(seek -> seek.indexes().stream())
                .map(GlobalIndex::entries)
                .collect(toSet());
        return new Seeking(routing, routing.effects().alsoTouching(entries), seeks);
    }

    @Override
    public @Nullable String oneNode(Parameters parameters, String preferred) {
        return routing.oneNode(parameters, preferred);
    }

    @Override
    public List<Touch> touches() {
        return routing.touches();
    }

    @Override
    public Plan plan(Bindings bindings) {
        return routing.plan(bindings);
    }
}
