package dev.cleave.plan;

import dev.cleave.model.Access;
import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.model.Distribution;
import dev.cleave.model.Keyspace;
import dev.cleave.model.Routine;
import dev.cleave.partition.Placement;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.keys.Locator;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.RoutedCall;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the ways in which a statement reaches keyspaces. Writes come first. */
public final class Touches {
    private static final String ELSEWHERE = "elsewhere";

    private Touches() {}

    /**
     * A routing knows no keys of a keyspace that lies wholly on home. For such a one the statement is analysed again as if
     * it lay elsewhere, so a touch's keyspace need not have the cluster's placement.
     */
    public static List<Touch> of(Statement statement, Routing routing, Cluster cluster, Scope scope) {
        boolean hasKeys = statement instanceof Statement.Dml
                || statement instanceof Statement.Call
                || statement instanceof Statement.Declare;
        if (!hasKeys || routing.effects().tables().stream().noneMatch(table -> mayBeUnspread(table, cluster))) {
            return routing.touches();
        }
        Map<String, Keyspace> keyspaces = new HashMap<>(cluster.keyspaces());
        keyspaces.replaceAll((name, keyspace) -> keyspace.isSpread()
                ? keyspace
                : new Keyspace(keyspace.id(), name, keyspace.function(), Placement.allOn(ELSEWHERE)));
        return Planner.route(
                        statement,
                        cluster.supposing(List.of(ELSEWHERE), keyspaces, Map.of(), cluster.leasedSequences()),
                        scope)
                .touches();
    }

    static List<Touch> in(Analysis analysis) {
        Map<Scan, Access.Kind> kinds = new HashMap<>();
        for (Reference table : analysis.references) {
            if (table.written || table.locked) {
                table.scans.forEach(scan -> kinds.put(
                        scan, table.writtenBy instanceof Write.Insert ? Access.Kind.INSERT : Access.Kind.WRITE));
            }
        }
        List<Touch> touches = new ArrayList<>();
        analysis.scans.forEach(scan -> touches.add(touch(scan, kinds.getOrDefault(scan, Access.Kind.READ))));
        for (RoutedCall call : analysis.calls) {
            boolean mayWrite = call.routine().volatility() == Routine.Volatility.VOLATILE;
            touches.add(touch(call.scan(), mayWrite ? Access.Kind.WRITE : Access.Kind.READ));
        }
        touches.sort(Comparator.comparing((Touch touch) -> !touch.access().writes())
                // A join of a tenant's own row with its orders is no read of one row.
                .thenComparing(touch -> touch.access().isRow()));
        return List.copyOf(touches);
    }

    private static Touch touch(Scan scan, Access.Kind kind) {
        Locator locator = scan.locator();
        List<String> key = scan.sharding.columns().stream().map(Column::name).toList();
        return new Touch(scan.sharding.keyspace(), Access.to(scan.table, key, kind), locator::keys, locator::positions);
    }

    private static boolean mayBeUnspread(int table, Cluster cluster) {
        return table == Effects.ANY_TABLE
                ? cluster.keyspaces().values().stream().anyMatch(keyspace -> !keyspace.isSpread())
                : cluster.distributionOf(table) instanceof Distribution.Sharded sharded
                        && !cluster.keyspaceOf(sharded).isSpread();
    }
}
