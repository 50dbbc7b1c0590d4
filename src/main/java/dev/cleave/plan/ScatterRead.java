package dev.cleave.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Column;
import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.Scheme;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a SELECT that each node can answer for its own rows, apart from DISTINCT, ORDER BY and LIMIT. The router streams
 * or merges the answers where it can order them exactly; otherwise one node sorts the first rows of each.
 */
final class ScatterRead {
    private static final Map<String, Plan.Ordering> ORDERINGS = Map.ofEntries(
            Map.entry("int2", Plan.Ordering.INTEGER),
            Map.entry("int4", Plan.Ordering.INTEGER),
            Map.entry("int8", Plan.Ordering.INTEGER),
            Map.entry("date", Plan.Ordering.INTEGER),
            Map.entry("time", Plan.Ordering.INTEGER),
            Map.entry("timestamp", Plan.Ordering.INTEGER),
            Map.entry("timestamptz", Plan.Ordering.INTEGER),
            Map.entry("float4", Plan.Ordering.FLOAT),
            Map.entry("float8", Plan.Ordering.FLOAT),
            Map.entry("numeric", Plan.Ordering.NUMERIC),
            Map.entry("bool", Plan.Ordering.BYTES),
            Map.entry("uuid", Plan.Ordering.BYTES),
            Map.entry("bytea", Plan.Ordering.BYTES));

    private final Analysis analysis;
    private final Query.Select select;
    private final Block block;
    private final Bindings bindings;
    private final List<Query.SortItem> order;
    /** For each sort key, its column in what the nodes return. */
    private final List<Integer> keyColumns = new ArrayList<>();
    /** Likewise for the keys of a DISTINCT ON that one node has to repeat. */
    private final List<Integer> distinctColumns = new ArrayList<>();

    ScatterRead(Analysis analysis, Query.Select select, Block block, Bindings bindings) {
        this.analysis = analysis;
        this.select = select;
        this.block = block;
        this.bindings = bindings;
        this.order = select.tail().orderBy().items();
    }

    @Nullable
    Plan plan() {
        // Of the scans that could divide the query, one whose order it asks for lets it stop early.
        Scan keepingApart = analysis.anchor(block.distinctDrivers.stream()
                .sorted(Comparator.comparingInt(scan -> -rangeColumns(scan)))
                .toList());
        boolean distinctAgain = keepingApart == null && select.distinct().isPresent();
        Scan anchor = distinctAgain ? analysis.anchor(block.outputDrivers) : keepingApart;
        boolean keepsInnerOrder = block.sortedInput && order.isEmpty() && !block.aggregated;
        if (anchor == null || keepsInnerOrder || order.stream().anyMatch(key -> key.using() != null)) {
            return null;
        }
        String node = analysis.finisher(anchor.nodes(analysis.context.cluster(), bindings));
        return Page.of(select, analysis, bindings, node, page -> plan(anchor, page, distinctAgain));
    }

    private Plan plan(Scan anchor, Page page, boolean distinctAgain) {
        Splice sql = analysis.edit(bindings);
        page.widen(select.tail(), sql);
        if (order.isEmpty() && !distinctAgain) {
            return analysis.divide(anchor, bindings, sql.apply(), tasks -> page.cut(new Plan.Scatter(tasks)));
        }
        Partial partial = withKeys(anchor, sql, distinctAgain);
        return partial == null
                ? Gather.plan(analysis, bindings)
                : partial.withTypes(typed -> {
                    Plan plan = distinctAgain || page.withTies() ? null : merge(typed, page);
                    plan = plan != null ? plan : sortOnOneNode(typed, page, distinctAgain);
                    return plan != null ? plan : Gather.plan(analysis, bindings);
                });
    }

    /** Adds to the select list the keys of ORDER BY and DISTINCT ON that are not in it. */
    private @Nullable Partial withKeys(Scan anchor, Splice sql, boolean distinctAgain) {
        List<Integer> types = new ArrayList<>();
        bindings.columns().forEach(column -> types.add(column.type()));
        StringBuilder added = new StringBuilder();
        Function<Expr, Integer> columnOf = key -> {
            int index = OutputColumns.indexOf(key, bindings.columns());
            if (index < 0) {
                added.append(", ").append(sql.apply(key.span())).append(" AS \"cleave.key\"");
                types.add(analysis.valueOf(key).type());
            }
            return index < 0 ? types.size() - 1 : index;
        };
        order.forEach(key -> keyColumns.add(columnOf.apply(key.value())));
        if (distinctAgain) {
            select.distinct().items().forEach(key -> distinctColumns.add(columnOf.apply(key)));
        }
        if (bindings.columns().isEmpty()
                || (!added.isEmpty() && select.items().span().isEmpty())) {
            return null;
        }
        sql.insert(select.items().span().end(), added.toString());
        return new Partial(analysis, bindings, anchor, sql.apply(), types);
    }

    private @Nullable Plan merge(Partial partial, Page page) {
        List<Plan.SortKey> keys = new ArrayList<>();
        StringBuilder columns = new StringBuilder(clientColumns());
        for (int i = 0; i < order.size(); i++) {
            int typeOid = partial.type(keyColumns.get(i));
            boolean text = KeyType.ofOid(typeOid) == KeyType.TEXT
                    && block.sortFields.get(i).sortsByBytes();
            Plan.Ordering ordering = text ? Plan.Ordering.BYTES : orderingOf(typeOid);
            if (ordering == null) {
                return null;
            }
            keys.add(new Plan.SortKey(
                    ordering, order.get(i).descending(), order.get(i).nullsFirst()));
            // Text would come in the client's encoding, whose bytes may have another order.
            String column = Partial.column(keyColumns.get(i));
            columns.append(", ").append(text ? "pg_catalog.convert_to(" + column + ", 'UTF8')" : column);
        }
        String sql = "SELECT " + columns + " FROM " + partial.asTable() + orderBy();
        return analysis.divide(partial.anchor(), bindings, sql, tasks -> page.cut(merge(tasks, keys, partial, page)));
    }

    private Plan.@Nullable Ordering orderingOf(int typeOid) {
        Type type = analysis.context.schema().type(typeOid);
        return type == null || !type.schema().equals(Schema.BUILT_IN) ? null : ORDERINGS.get(type.name());
    }

    /** Without a limit all nodes are needed, and had better start at once. */
    private Plan.Merge merge(List<Plan.Task> tasks, List<Plan.SortKey> keys, Partial partial, Page page) {
        Scan anchor = partial.anchor();
        int columns = page.isLimited() && tasks.size() > 1 ? rangeColumns(anchor) : 0;
        if (columns == 0) {
            return new Plan.Merge(tasks, keys, null);
        }
        List<KeyType> types = keyColumns.stream()
                .limit(columns)
                .map(column -> requireNonNull(KeyType.ofOid(partial.type(column))))
                .toList();
        Column first = anchor.sharding.columns().get(firstOfRange(anchor));
        return new Itinerary(anchor.sharding.keyspace(), anchor.positions(bindings.parameters()), types, keys)
                .merge(tasks, !anchor.table.primaryKey().contains(first.name()));
    }

    /** How many of the leading sort keys are the leading columns of the scan's range, and sort as its positions do. */
    private int rangeColumns(Scan scan) {
        if (!(scan.sharding.keyspace().function().inside().scheme() instanceof Scheme.Range)) {
            return 0;
        }
        int count = 0;
        for (; count < order.size(); count++) {
            Field field = block.sortFields.get(count);
            boolean descending = order.get(0).descending();
            boolean alike = count == 0
                    || (order.get(count).descending() == descending
                            && order.get(count).nullsFirst() == descending);
            if (!alike || !field.standsFor(scan, firstOfRange(scan) + count)) {
                break;
            }
        }
        return count;
    }

    /** The first column of a list's key only picks the group. */
    private static int firstOfRange(Scan scan) {
        return scan.sharding.width()
                - scan.sharding.keyspace().function().inside().types().size();
    }

    private @Nullable Plan sortOnOneNode(Partial partial, Page page, boolean distinct) {
        return partial.finish(rows -> "SELECT " + clientColumns() + " FROM "
                + (distinct ? "(" + distinct(rows) + ") AS " + Partial.NAME : rows) + orderBy() + page.sql());
    }

    private String distinct(String rows) {
        if (distinctColumns.isEmpty()) {
            return "SELECT DISTINCT * FROM " + rows;
        }
        List<String> keys = distinctColumns.stream().map(Partial::column).toList();
        return "SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s"
                .formatted(String.join(", ", keys), rows, String.join(", ", Rows.concat(keys, sortKeys())));
    }

    private String clientColumns() {
        return IntStream.range(0, bindings.columns().size())
                .mapToObj(i -> Partial.column(i) + " AS "
                        + Quote.identifier(bindings.columns().get(i).name()))
                .collect(joining(", "));
    }

    private String orderBy() {
        return order.isEmpty() ? "" : " ORDER BY " + String.join(", ", sortKeys());
    }

    private List<String> sortKeys() {
        List<String> keys = new ArrayList<>();
        for (int i = 0; i < order.size(); i++) {
            keys.add(Partial.column(keyColumns.get(i))
                    + (order.get(i).descending() ? " DESC" : "")
                    + (order.get(i).nullsFirst() ? " NULLS FIRST" : " NULLS LAST"));
        }
        return keys;
    }
}
