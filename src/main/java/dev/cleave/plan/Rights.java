package dev.cleave.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Write;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * What a rewritten statement asks of the client's role that the original did not. Home checks it all before the plan
 * runs, so that the rewrite changes neither the answer nor who may have it.
 */
public final class Rights {
    public static final String ACROSS_NODES = "across nodes";
    static final String WHILE_MOVING = "across nodes while rows are moving";

    private final Context context;

    /** SQL conditions, each with the error for when it is false. */
    private final Map<String, Supplier<SqlError>> checks = new LinkedHashMap<>();

    public Rights(Context context) {
        this.context = context;
    }

    /** A view reads its tables with its owner's rights, but its query, written out, reads them with the client's. */
    public void expand(Reference reference, Reference.View body, String situation) {
        Relation view = reference.relation;
        String reading = Footprint.the("view", view.name()) + " " + situation;
        if (!context.standardStrings() && body.body().text.indexOf('\\') >= 0) {
            throw SqlError.refusal(
                    "cannot read " + reading + " while standard_conforming_strings is off", "Turn it on.");
        }
        if (isOwned(view)) {
            return;
        }
        Supplier<SqlError> lacksRight = () -> SqlError.refusal(
                "reading " + reading + " needs the right to read its tables",
                "Restrict the query to one key, or grant SELECT on the view's tables.");
        if (!requireNonNull(view.view()).securityInvoker()) {
            for (Reference table : body.body().references) {
                if (table.relation.rowSecurity()) {
                    throw SqlError.refusal(
                            "cannot read " + reading + " under its owner's row-level security",
                            "Restrict the query to one key, or make the view with (security_invoker).");
                }
                checks.put("pg_catalog.has_table_privilege(%s, 'SELECT')".formatted(oidOf(table)), lacksRight);
            }
        }
        // This raises PostgreSQL's own error if the client may not read the view.
        String columns = IntStream.range(0, reference.fields.size())
                .filter(i -> reference.uses(reference.fields.get(i)))
                .mapToObj(i -> Quote.identifier(view.columns().get(i).name()))
                .collect(joining(", "));
        checks.put(
                "(SELECT true FROM (SELECT %s FROM %s) AS v LIMIT 0) IS NULL"
                        .formatted(columns, Quote.qualified(view.schema(), view.name())),
                lacksRight);
    }

    /** The stray filter reads a key that the statement itself may not. */
    void readKey(Reference table, Field key) {
        if (table.uses(key)) {
            return;
        }
        String column = table.relation.columns().get(table.fields.indexOf(key)).name();
        String name = Footprint.the(table.view == null ? "table" : "view", table.relation.name());
        if (!isOwned(table.relation)) {
            // A role that has no right at all to the table gets PostgreSQL's own error.
            String anyRight = table.writtenBy == null
                    ? "pg_catalog.has_any_column_privilege(%1$s, 'SELECT')"
                    : "(pg_catalog.has_any_column_privilege(%1$s, 'UPDATE') OR pg_catalog.has_table_privilege(%1$s, 'DELETE'))";
            checks.put(
                    ("pg_catalog.has_column_privilege(%1$s, %2$s::pg_catalog.text, 'SELECT') OR NOT " + anyRight)
                            .formatted(oidOf(table), Quote.literal(column)),
                    () -> SqlError.refusal(
                            "using " + name + " " + WHILE_MOVING + " needs the right to read "
                                    + Footprint.the("column", column),
                            "Grant SELECT on that column, or try again when the moves have ended."));
        }
        if (table.writtenBy != null && table.usedColumns.isEmpty()) {
            keepPolicies(table, table.writtenBy);
        }
    }

    /** A write that reads a column is subject to the policies for SELECT as well. */
    private void keepPolicies(Reference target, Write write) {
        Reference table = target;
        String role = context.role();
        while (table.view != null) {
            role = requireNonNull(table.relation.view()).securityInvoker() ? context.role() : table.relation.owner();
            table = requireNonNull(table.view.base());
        }
        if (table.relation.rowSecurity()) {
            String name = Footprint.the("table", table.relation.name());
            String commands = write instanceof Write.Update ? "{w}" : write instanceof Write.Delete ? "{d}" : "{w,d}";
            checks.put(
                    "%s.reads_all_it_writes(%s, %s, '%s')"
                            .formatted(Context.CLEAVE, Quote.literal(role), oidOf(table), commands),
                    () -> SqlError.refusal(
                            "while rows are moving, a write over several nodes reaches only rows that it may read, and"
                                    + " the policies of " + name + " let it write others",
                            "Add a WHERE clause, or try again when the moves have ended."));
        }
    }

    public Plan guard(Plan plan) {
        if (checks.isEmpty()) {
            return plan;
        }
        List<Supplier<SqlError>> errors = List.copyOf(checks.values());
        return Plan.Evaluate.probe(
                new Plan.Task(Cluster.HOME, "SELECT " + String.join(", ", checks.keySet())), rows -> {
                    int failed = rows.get(0).indexOf("f");
                    if (failed >= 0) {
                        throw errors.get(failed).get();
                    }
                    return plan;
                });
    }

    private boolean isOwned(Relation relation) {
        return relation.owner().equals(context.role());
    }

    private static String oidOf(Reference table) {
        return "'" + Integer.toUnsignedString(table.relation.oid()) + "'::pg_catalog.oid";
    }
}
