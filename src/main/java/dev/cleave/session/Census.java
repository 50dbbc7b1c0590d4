package dev.cleave.session;

import dev.cleave.cache.AnswerCache;
import dev.cleave.cache.CacheFigures;
import dev.cleave.heat.StatementCounts;
import dev.cleave.node.Pool;
import dev.cleave.node.Pools;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/**
 * What one router's clients are doing, and have done since it started.
 *
 * @param pools by node
 */
public record Census(int clients, Map<String, Pool.Use> pools, StatementCounts.Totals statements, CacheFigures cache) {
    public static Census of(int clients, Collection<Pools> ofLoops, StatementCounts counts, AnswerCache cache) {
        Map<String, Pool.Use> pools = new HashMap<>();
        ofLoops.forEach(loop -> loop.use().forEach((node, use) -> pools.merge(node, use, Pool.Use::plus)));
        return new Census(clients, pools, counts.totals(), cache.figures());
    }
}
