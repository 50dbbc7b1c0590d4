package dev.cleave.plan.utility;

import static java.util.stream.Collectors.joining;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routed;
import dev.cleave.plan.Routing;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.exchange.Gather;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Token;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Routes DECLARE. A cursor lives on one node: that of its rows if there is one, and otherwise home. */
public final class Declarations {
    private Declarations() {}

    public static Routing route(Statement.Declare declare, Context context) {
        Analysis analysis = Analysis.of(declare.text(), declare.query(), context);
        Footprint footprint = analysis.footprint;
        if (!footprint.settings.isEmpty()) {
            footprint.refuse(
                    "the query of a cursor cannot change a setting", "Call set_config in a statement of its own.");
        }
        // What a cursor locks or draws, it does only as its rows are fetched, which takes the gather.
        boolean lazy = footprint.flags.contains(Effect.WRITES) || !footprint.drawnSequences.isEmpty();
        if (declare.hold()) {
            footprint.flags.addAll(List.of(Effect.PINS_HOME, Effect.CANNOT_PREPARE));
        }
        if (declare.hold() || declare.name().equals(MaterializedViews.CURSOR)) {
            footprint.homeNeeds.add("the cursor");
        }
        return new Routed(
                analysis, bindings -> lazy ? Gather.plan(analysis, bindings) : overResult(declare, context, bindings));
    }

    private static Plan overResult(Statement.Declare declare, Context context, Bindings bindings) {
        String types = bindings.columns().stream()
                .map(column -> "pg_catalog.format_type('%s', %d)"
                        .formatted(Integer.toUnsignedString(column.type()), column.typeModifier()))
                .collect(joining(", ", "SELECT ", ""));
        return new Plan.Evaluate(
                new Plan.Task(Cluster.HOME, types),
                rows -> Landing.plan(
                        declare.query().span().of(declare.text()),
                        context,
                        bindings,
                        query -> scrolling(declare, context)
                                .replace(
                                        declare.query().span(), " " + described(query, bindings.columns(), rows.get(0)))
                                .apply()),
                true);
    }

    /** FETCH describes the columns as the cursor's own query has them. */
    private static String described(String query, List<Bindings.ResultColumn> columns, List<@Nullable String> types) {
        if (columns.isEmpty()) {
            return query;
        }
        String items = IntStream.range(0, columns.size())
                .mapToObj(
                        i -> (columns.get(i).typeModifier() < 0 ? "c" + i : "CAST(c" + i + " AS " + types.get(i) + ")")
                                + " AS " + Quote.identifier(columns.get(i).name()))
                .collect(joining(", "));
        String names = IntStream.range(0, columns.size()).mapToObj(i -> "c" + i).collect(joining(", "));
        return "SELECT %s FROM (%s) AS result (%s)".formatted(items, query, names);
    }

    /** Without either keyword PostgreSQL scrolls if its plan can, and one over shipped rows cannot. */
    private static Splice scrolling(Statement.Declare declare, Context context) {
        Splice text = new Splice(declare.text());
        List<Token> options = Lexer.tokens(declare.text(), context.standardStrings()).stream()
                .skip(2)
                .takeWhile(token -> !token.is("for"))
                .filter(token -> token.is("scroll") || token.is("cursor"))
                .toList();
        return options.size() == 1 ? text.insert(options.get(0).start(), "SCROLL ") : text;
    }
}
