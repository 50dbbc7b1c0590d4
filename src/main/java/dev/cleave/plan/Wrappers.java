package dev.cleave.plan;

import dev.cleave.model.Relation;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Routes the statements that wrap a query or a call: DECLARE, CREATE ... AS and CALL. */
final class Wrappers {
    private Wrappers() {}

    /** A cursor over several nodes is a cursor on home over the gathered rows. */
    static Routing declare(Statement.Declare declare, Context context) {
        Analysis analysis = Analysis.of(declare.text(), declare.query(), context);
        if (!analysis.footprint.settings.isEmpty()) {
            analysis.footprint.refuse(
                    "the query of a cursor cannot change a setting", "Call set_config in a statement of its own.");
        }
        if (declare.hold() && context.cluster().nodes().size() == 1) {
            analysis.footprint.add(Effect.PINS_HOME);
        } else if (declare.hold()) {
            analysis.footprint.refuse(
                    "a cursor WITH HOLD is not supported on more than one node",
                    "Keep the transaction open while fetching, or copy the rows into a temporary table.");
        }
        return new Routed(analysis, bindings -> Gather.plan(analysis, bindings));
    }

    static Routing call(Statement.Call call, Context context) {
        Analysis analysis = Analysis.of(call.text(), call.call(), context);
        if (analysis.calls.isEmpty()) {
            return onHome(analysis);
        }
        return new Routed(analysis, bindings -> {
            throw RoutedCalls.misplaced(analysis.calls.get(0), analysis);
        });
    }

    /** Text that the parser could not read. */
    static Routing unknown(Statement statement, Context context) {
        Analysis analysis = new Analysis(new Reach(), Site.statement(context), statement.text());
        analysis.reach.dynamicSql(analysis.site);
        if (context.cluster().nodes().size() > 1) {
            analysis.footprint.refuse("cannot read this statement", "Try another way to write it.");
        }
        return onHome(analysis);
    }

    static Routing createAs(Statement.CreateAs create, Context context) {
        Analysis analysis = Analysis.of(create.text(), create.query(), context);
        Footprint footprint = analysis.footprint;
        footprint.add(Effect.WRITES);
        if (create.temporary()) {
            footprint.flags.addAll(List.of(Effect.CHANGES_TEMPORARY_SCHEMA, Effect.CANNOT_PREPARE, Effect.PINS_HOME));
            return onHome(analysis);
        }
        footprint.add(Effect.CHANGES_SCHEMA);
        if (create.materializedView()) {
            if (!analysis.scans.isEmpty()) {
                footprint.refuse(
                        "a materialized view over a sharded table is not supported",
                        "Use a plain table, and fill it with INSERT ... SELECT.");
            }
            // The definition is stored, so it must keep its calls.
            analysis.statement.substitutions.clear();
            return onHome(analysis);
        }
        List<String> others = context.cluster().otherNodes();
        if (others.isEmpty()) {
            return onHome(analysis);
        }
        if (analysis.references.stream().map(table -> table.relation).anyMatch(Wrappers::isMissingOffHome)) {
            footprint.refuse(
                    "CREATE TABLE AS cannot read a temporary table or a materialized view",
                    "Create the table first, then fill it with INSERT ... SELECT.");
        }
        return new CreateEverywhere(
                onHome(analysis),
                others.stream()
                        .map(node -> new Plan.Task(node, withoutData(create)))
                        .toList());
    }

    private static boolean isMissingOffHome(Relation relation) {
        return relation.isTemporary()
                || relation.kind() == Relation.Kind.MATERIALIZED_VIEW
                || relation.schema().equals(Context.CLEAVE);
    }

    private static String withoutData(Statement.CreateAs create) {
        Splice text = new Splice(create.text());
        if (create.into().isEmpty()) {
            return text.replace(create.dataClause(), " WITH NO DATA").apply();
        }
        boolean unlogged =
                Lexer.tokens(create.into().of(create.text()), true).get(1).is("unlogged")
                        && !create.name().last().equals("unlogged");
        return "CREATE %sTABLE %s AS %s WITH NO DATA"
                .formatted(
                        unlogged ? "UNLOGGED " : "",
                        create.name().span().of(create.text()),
                        text.replace(create.into(), " ").apply());
    }

    static Routing onHome(Analysis analysis) {
        analysis.footprint.homeNeeds.add("the statement");
        return new Routed(analysis, bindings -> Gather.plan(analysis, bindings));
    }

    /** A new table is plain: home gets its rows, and the other nodes only its definition. */
    private record CreateEverywhere(Routing onHome, List<Plan.Task> elsewhere) implements Routing {
        @Override
        public Effects effects() {
            return onHome.effects();
        }

        @Override
        public @Nullable String oneNode(Parameters parameters, String preferred) {
            return null;
        }

        @Override
        public Plan plan(Bindings bindings) {
            return after(onHome.plan(bindings));
        }

        /** The tasks return no columns, so as inputs they add no parameters, and the tag is that of home. */
        private Plan after(Plan plan) {
            List<Plan> definitions = List.of(new Plan.Scatter(elsewhere));
            if (plan instanceof Plan.Finish finish) {
                return new Plan.Finish(Rows.concat(finish.inputs(), definitions), finish.last());
            } else if (plan instanceof Plan.Evaluate evaluate) {
                return new Plan.Evaluate(evaluate.values(), evaluate.then().andThen(this::after));
            }
            return new Plan.Finish(definitions, plan);
        }
    }
}
