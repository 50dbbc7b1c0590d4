package dev.cleave.plan.utility;

import dev.cleave.model.Cluster;
import dev.cleave.model.Distribution;
import dev.cleave.model.Relation;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.List;

/**
 * DDL that checks a table's rows checks its strays too, which may be stale or lack their parents. So if it fails on a
 * node that has strays, they are dropped and it runs again.
 */
public final class RowChecks {
    private RowChecks() {}

    /** @param ddl one task a node, with home's first */
    static Plan ofOwnedRows(Plan ddl, Relation checked, Cluster cluster) {
        if (!(cluster.distributionOf(checked.oid()) instanceof Distribution.Sharded sharded)
                || !(ddl instanceof Plan.Scatter everywhere)) {
            return ddl;
        }
        Plan.Task rehearsal = null;
        List<Plan.Task> tasks = new ArrayList<>();
        for (Plan.Task task : everywhere.tasks()) {
            if (!cluster.keyspaceOf(sharded).strays().containsKey(task.node())) {
                tasks.add(task);
            } else if (task.node().equals(Cluster.HOME)) {
                // The client must get the tag, the notices and the errors of its own text.
                rehearsal = call("rehearse", task, checked);
                tasks.add(task);
            } else {
                tasks.add(call("run_past_strays", task, checked));
            }
        }
        Plan run = new Plan.Scatter(tasks);
        return rehearsal == null ? run : new Plan.Evaluate(rehearsal, none -> run);
    }

    /** Whether a plan comes to these tasks, apart from what it does about strays. */
    public static boolean isAsWritten(Plan plan, List<Plan.Task> written) {
        if (plan instanceof Plan.Evaluate first && first.values() instanceof Plan.Task task && isCall(task)) {
            return isAsWritten(first.then().apply(List.of()), written);
        }
        return plan instanceof Plan.Scatter scatter
                && scatter.tasks().size() == written.size()
                && scatter.tasks().stream()
                        .allMatch(task -> written.contains(task)
                                || (isCall(task)
                                        && task.sql()
                                                .contains(Quote.literal(
                                                        written.get(0).sql()))));
    }

    private static boolean isCall(Plan.Task task) {
        return task.sql().startsWith("CALL " + Context.CLEAVE + ".");
    }

    private static Plan.Task call(String procedure, Plan.Task ddl, Relation checked) {
        String table = Quote.qualified(checked.schema(), checked.name());
        return new Plan.Task(
                ddl.node(),
                "CALL %s.%s(%s, %s)"
                        .formatted(Context.CLEAVE, procedure, Quote.literal(ddl.sql()), Quote.literal(table)));
    }
}
