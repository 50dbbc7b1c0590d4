package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

/**
 * The plan that any read has: the rows of each spread table come to one node, usually home, which runs the
 * client's own text over them. Only the nodes, rows and columns that may matter are read.
 */
final class Gather {
    private final Analysis analysis;
    private final Context context;
    private final Bindings bindings;
    private final List<Plan> inputs = new ArrayList<>();
    private final Rights rights;
    private int parameters;

    private Gather(Analysis analysis, Bindings bindings) {
        this.analysis = analysis;
        this.context = analysis.context;
        this.bindings = bindings;
        this.rights = new Rights(context);
        this.parameters = bindings.parameters().count();
    }

    static Plan plan(Analysis analysis, Bindings bindings) {
        if (!analysis.footprint.settings.isEmpty()) {
            throw SqlError.refusal(
                    "a statement that changes a setting cannot read several nodes",
                    "Call set_config in a statement of its own.");
        }
        Gather gather = new Gather(analysis, bindings);
        String sql = gather.rewrite(analysis.statement, analysis.edit(bindings));
        String node = analysis.finisher(analysis.scans.stream()
                .flatMap(scan -> gather.nodesOf(scan).stream())
                .toList());
        return gather.rights.guard(new Plan.Finish(gather.inputs, new Plan.Task(node, sql)));
    }

    private String rewrite(Fragment fragment, Splice text) {
        Splice result = text.copy();
        Set<Reference> replaced = new HashSet<>();
        for (Reference table : fragment.references) {
            if (table.scans.stream().anyMatch(scan -> !isAtHand(scan))) {
                check(table, fragment);
                result.replace(table.syntax.span(), " " + replacement(table, text) + " ");
                table.dropSchema(result);
                replaced.add(table);
            }
        }
        fragment.tableKeywords.forEach(keyword -> result.replace(keyword, "SELECT * FROM "));
        fragment.groupings.forEach(block -> groupByDependents(block, replaced, result));
        return result.apply();
    }

    /** Whether home can read the table as it stands. */
    private boolean isAtHand(Scan scan) {
        return nodesOf(scan).equals(List.of(Cluster.HOME)) && !scan.locator().mayReachDropped(bindings.parameters());
    }

    private List<String> nodesOf(Scan scan) {
        return scan.nodes(context.cluster(), bindings);
    }

    private void check(Reference table, Fragment fragment) {
        String name = Footprint.the(table.view == null ? "table" : "view", table.relation.name());
        String restrict = "Restrict the statement to one key, and to sharded and replicated tables.";
        if (table.written) {
            throw Strategies.refusal(analysis);
        } else if (table.locked) {
            throw SqlError.refusal(
                    "cannot lock rows of " + name + " in a query that gathers them",
                    "Join sharded tables on their keys, and name only them in FOR UPDATE OF.");
        } else if (table.systemColumn != null) {
            throw SqlError.refusal(
                    "cannot read the system column " + table.systemColumn + " of " + name + " across nodes", restrict);
        } else if (table.homeNeed != null) {
            throw SqlError.refusal(
                    "reading " + name + " needs " + table.homeNeed + ", which only home has",
                    "Replicate the tables that its policies read, with cleave.replicate_table.");
        } else if (!table.schemaQualified.isEmpty()
                && fragment.references.stream()
                        .anyMatch(other -> other.relation.oid() != table.relation.oid()
                                && other.syntax.exposedName().equals(table.syntax.exposedName()))) {
            throw SqlError.refusal(
                    "two tables in this query are called \"" + table.relation.name() + "\"", "Give each an alias.");
        }
    }

    private String replacement(Reference table, Splice text) {
        Reference.View view = table.view;
        if (view == null) {
            return ship(table, text, nodesOf(table.scans.get(0)));
        }
        // A view that the nodes can evaluate is read like a table, with its own privileges and barriers intact.
        Scan anchor = Scan.anchor(view.drivers(), table.scans);
        List<String> nodes = anchor != null
                ? nodesOf(anchor)
                : table.scans.stream()
                        .flatMap(scan -> nodesOf(scan).stream())
                        .distinct()
                        .toList();
        return view.divisible() && (anchor != null || nodes.size() == 1)
                ? ship(table, text, nodes)
                : expand(table, view);
    }

    private String expand(Reference table, Reference.View view) {
        rights.expand(table, view, Rights.ACROSS_NODES);
        return table.writtenOut(rewrite(view.body(), view.body().edit(analysis, bindings)));
    }

    private String ship(Reference table, Splice text, List<String> nodes) {
        List<String> sent = new ArrayList<>();
        List<String> received = new ArrayList<>();
        boolean asRows = table.wholeRow;
        for (int i = 0; i < table.fields.size() && !asRows; i++) {
            Field field = table.fields.get(i);
            Cargo cargo = Cargo.of(field.type(), context);
            if (table.uses(field) && cargo != null) {
                sent.add(cargo.send(table.qualified(field)));
                String values = cargo.receive(parameters + sent.size());
                received.add(asDeclared(values, table.relation.columns().get(i), cargo) + " AS "
                        + Quote.identifier(requireNonNull(field.name())));
            }
            asRows = table.uses(field) && cargo == null;
        }
        String name = Quote.identifier(table.syntax.exposedName());
        String first = "pg_catalog.unnest($" + (parameters + 1) + ")";
        if (asRows) {
            // Rows of the table's own type keep its name, and the modifiers and collations of its columns.
            String rowType = Quote.qualified(table.relation.schema(), table.relation.name());
            read(table, text, nodes, List.of("CAST(ROW(" + name + ".*) AS " + rowType + ")"));
            return first + " AS " + table.alias();
        }
        read(table, text, nodes, sent.isEmpty() ? List.of("true") : sent);
        return "(SELECT " + (sent.isEmpty() ? "FROM " + first : String.join(", ", received)) + ") AS " + name;
    }

    private void read(Reference table, Splice text, List<String> nodes, List<String> columns) {
        StringJoiner where = new StringJoiner(") AND (", " WHERE (", ")").setEmptyValue("");
        table.filters.forEach(filter -> where.add(text.apply(filter.span())));
        String sql = "SELECT " + String.join(", ", columns) + " FROM " + text.apply(table.syntax.span()) + where;
        inputs.add(new Plan.Scatter(StrayFilter.tasks(analysis, nodes, sql, rights)));
        parameters += columns.size();
    }

    /** An array has lost the column's domain, modifier and collation. */
    private static String asDeclared(String values, Column column, Cargo cargo) {
        boolean bare = column.type() == cargo.type().oid() && column.typeModifier() < 0;
        String typed = bare ? values : "CAST(" + values + " AS " + column.typeSql() + ")";
        return column.collationSql() == null ? typed : typed + " COLLATE " + column.collationSql();
    }

    /** Shipped rows have no primary key, so the columns that depended on one must be grouped by. */
    private void groupByDependents(Block block, Set<Reference> replaced, Splice result) {
        int end = requireNonNull(block.select).groupBy().span().end();
        for (Field field : block.dependentFields()) {
            if (replaced.contains(field.reference())) {
                requireGroupable(field);
                result.insert(end, ", " + requireNonNull(field.reference()).qualified(field));
            }
        }
        for (Reference table : block.dependentRows()) {
            if (replaced.contains(table)) {
                table.fields.forEach(this::requireGroupable);
                result.insert(end, ", " + Quote.identifier(table.syntax.exposedName()) + ".*");
            }
        }
    }

    private void requireGroupable(Field field) {
        if (!Cargo.canGroup(field.type(), context.schema())) {
            throw SqlError.refusal(
                    "cannot group rows from several nodes by a primary key and keep "
                            + Footprint.the("column", requireNonNull(field.name())) + ", whose type has no equality",
                    "Group in a subquery, and join the table to that for its other columns.");
        }
    }
}
