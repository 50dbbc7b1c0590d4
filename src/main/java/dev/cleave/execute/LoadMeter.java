package dev.cleave.execute;

import dev.cleave.heat.Heat;
import dev.cleave.heat.Visit;
import dev.cleave.model.Access;
import dev.cleave.model.Cluster;
import dev.cleave.model.Distribution;
import dev.cleave.model.Relation;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyValue;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Counts the rows of a COPY as they pass, so that a long one shows while it runs. */
final class LoadMeter {
    private final Heat heat;
    private final Cluster cluster;
    private final @Nullable Relation table;
    private long since = System.nanoTime();

    LoadMeter(Heat heat, Cluster cluster, @Nullable Relation table) {
        this.heat = heat;
        this.cluster = cluster;
        this.table = table;
    }

    void batch(List<@Nullable List<KeyValue>> keys, long bytes) {
        add(bytes, (visit, access) -> visit.keys(access, keys.size(), keys::get));
    }

    /** For rows that have gone to home unread. */
    long onHome(long rows) {
        if (rows > 0) {
            add(0, (visit, access) -> visit.scan(access, Intervals.ALL, List.of(Cluster.HOME), (double) rows));
        }
        return rows;
    }

    private void add(long bytes, BiConsumer<Visit, Access> requests) {
        if (table != null && cluster.distributionOf(table.oid()) instanceof Distribution.Sharded sharded) {
            Visit visit = new Visit(cluster.keyspaceOf(sharded));
            requests.accept(visit, Access.to(table, sharded.keyColumns(), Access.Kind.INSERT));
            long now = System.nanoTime();
            heat.add(List.of(visit), 1, bytes, now - since);
            since = now;
        }
    }
}
