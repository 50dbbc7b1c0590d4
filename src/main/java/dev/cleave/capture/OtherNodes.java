package dev.cleave.capture;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Cluster;
import dev.cleave.node.ClusterSql;
import java.util.List;
import java.util.stream.Stream;

/** The nodes but home, as home has them now: one may have joined while the statement waited for a lock. */
public final class OtherNodes {
    private OtherNodes() {}

    public static List<String> of(ClusterSql sql) {
        return sql.on(Cluster.HOME).rows("SELECT pg_catalog.unnest(cleave.other_nodes())").stream()
                .map(row -> requireNonNull(row.get(0)))
                .toList();
    }

    /** Home, and then those. */
    public static List<String> afterHome(ClusterSql sql) {
        return Stream.concat(Stream.of(Cluster.HOME), of(sql).stream()).toList();
    }
}
