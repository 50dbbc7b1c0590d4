package dev.cleave.plan.reach;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.model.Routine;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Plan;
import dev.cleave.plan.TaskWatch;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.keys.Locator;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Token;
import java.util.List;
import java.util.function.Function;

/**
 * Sees that routed and local routines run only beside their rows. A strategy may put a call into any of its tasks, so
 * each task of the finished plan is analysed again, as a statement for its node.
 */
public final class RoutedCalls {
    /**
     * A call that uses spread tables on the strength of {@code mark_local}.
     *
     * @param besideRow whether it is given a column of a spread table
     */
    public record Local(Routine routine, boolean besideRow) {}

    private RoutedCalls() {}

    /** For a statement that one node cannot answer as it stands. */
    public static Plan plan(Analysis analysis, Bindings bindings, Function<Bindings, Plan> strategies) {
        Plan plan = KeyFirst.plan(analysis, bindings);
        if (plan == null) {
            plan = CallsFirst.plan(analysis, bindings);
        }
        return plan != null ? plan : confine(strategies.apply(bindings), analysis, bindings.parameters());
    }

    public static Plan confine(Plan plan, Analysis analysis, Parameters parameters) {
        if (analysis.calls.isEmpty() && analysis.localCalls.isEmpty()) {
            return plan;
        }
        return TaskWatch.watch(plan, tasks -> tasks.forEach(task -> check(task, analysis, parameters)));
    }

    private static void check(Plan.Task task, Analysis whole, Parameters parameters) {
        Analysis part = whole.derive(task.sql());
        for (Local call : part.localCalls) {
            if (!call.besideRow() && takesShippedRows(task, whole, parameters)) {
                throw SqlError.refusal(
                        Footprint.the(call.routine())
                                + " needs the rows beside it, but would be given those of other nodes",
                        "Call it in a query that each node can answer from its own rows.");
            }
        }
        for (RoutedCall call : part.calls) {
            if (call.scan().followed().stream().anyMatch(part.scans::contains)) {
                continue;
            }
            Locator locator = call.scan().locator();
            if (!List.of(task.node()).containsAll(locator.owners(parameters))) {
                throw misplaced(call, whole);
            } else if (locator.mayReachDropped(parameters)) {
                throw new SqlError(
                                SqlState.NOT_IN_PREREQUISITE_STATE,
                                "cleave: the key of " + Footprint.the(call.routine())
                                        + " is among rows that are being dropped")
                        .withHint("Call again when cleave.moves shows that the drop is done.");
            }
        }
    }

    private static boolean takesShippedRows(Plan.Task task, Analysis whole, Parameters parameters) {
        return Lexer.tokens(task.sql(), whole.context.standardStrings()).stream()
                .anyMatch(token ->
                        token.kind() == Token.Kind.PARAMETER && Integer.parseInt(token.value()) > parameters.count());
    }

    public static SqlError misplaced(RoutedCall call, Analysis analysis) {
        String name = Footprint.the(call.routine());
        List<String> indivisibles = analysis.footprint.indivisibles;
        return analysis.footprint.needsHome()
                ? SqlError.refusal(
                        name + " runs on the node of its key, but " + analysis.footprint.homeNeeds.get(0) + " needs "
                                + Cluster.HOME,
                        "Replicate a table that is only read, with cleave.replicate_table, or split the statement in two.")
                : SqlError.refusal(
                        "cannot run " + name + " on the node of its key in this statement"
                                + (indivisibles.isEmpty() ? "" : ", which involves " + indivisibles.get(0)),
                        "Call it in a statement of its own, or give it the key column of a sharded table."
                                + " If it has overloads, cast the arguments.");
    }
}
