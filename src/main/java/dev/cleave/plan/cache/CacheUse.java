package dev.cleave.plan.cache;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Scope;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Statement;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/**
 * What a statement has to do with the cache.
 *
 * @param read null unless its answer may be kept
 */
public record CacheUse(@Nullable CacheableRead read, Changes changes) {
    private static final CacheUse NONE = new CacheUse(null, Changes.NONE);

    public static CacheUse of(Statement statement, Effects effects, Cluster cluster, Scope scope) {
        if (effects.changedTables().isEmpty()
                ? Collections.disjoint(cluster.cachedTables().keySet(), effects.tables())
                : cluster.cachedTables().isEmpty()) {
            return NONE;
        } else if (statement instanceof Statement.Dml dml) {
            Context context = new Context(cluster, scope);
            return new CacheUse(CacheableRead.of(dml, effects, context), Changes.of(dml, effects, context));
        }
        return new CacheUse(null, Changes.of(effects, cluster));
    }
}
