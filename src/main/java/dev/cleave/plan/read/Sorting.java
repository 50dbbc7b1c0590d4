package dev.cleave.plan.read;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.Scheme;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Rows;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts rows that each node has sorted in the order of the outermost ORDER BY: in the router, or else on one node. */
public final class Sorting {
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

    private final Partial partial;
    private final Analysis analysis;
    private final Bindings bindings;
    private final Block block;
    private final List<Query.SortItem> order;
    private final List<Integer> keyColumns;
    private final String outputs;

    /**
     * Sorts a partial whose types are known.
     *
     * @param keyColumns for each sort key, its column in the partial
     * @param outputs the select list of the result, in terms of those columns
     */
    Sorting(Partial partial, List<Integer> keyColumns, String outputs) {
        this.partial = partial;
        this.analysis = partial.analysis();
        this.bindings = partial.bindings();
        this.block = requireNonNull(analysis.block);
        this.order = orderOf(block);
        this.keyColumns = keyColumns;
        this.outputs = outputs;
    }

    /** Null if the keys can neither be compared by the router nor travel. */
    @Nullable
    Plan plan(Page page) {
        Plan merge = page.withTies() ? null : merge(page);
        return merge != null
                ? merge
                : partial.finish(rows -> "SELECT " + outputs + " FROM " + rows + orderBy() + page.sql());
    }

    /** Likewise, and keeps only the first of the rows that agree in these columns, or in all if none is given. */
    @Nullable
    Plan distinct(List<Integer> columns, Page page) {
        List<String> keys = columns.stream().map(Partial::column).toList();
        String on = keys.isEmpty() ? "" : "ON (" + String.join(", ", keys) + ") ";
        String first = keys.isEmpty() ? "" : " ORDER BY " + String.join(", ", Rows.concat(keys, sortKeys()));
        return partial.finish(rows -> "SELECT " + outputs + " FROM (SELECT DISTINCT " + on + "* FROM " + rows + first
                + ") AS " + Partial.NAME + orderBy() + page.sql());
    }

    private @Nullable Plan merge(Page page) {
        List<Plan.SortKey> keys = new ArrayList<>();
        StringBuilder columns = new StringBuilder(outputs);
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
        return analysis.divide(partial.anchor(), bindings, sql, tasks -> page.cut(merge(tasks, keys, page)));
    }

    private Plan.@Nullable Ordering orderingOf(int typeOid) {
        Type type = analysis.context.schema().type(typeOid);
        return type == null || !type.schema().equals(Schema.BUILT_IN) ? null : ORDERINGS.get(type.name());
    }

    /** Without a limit all nodes are needed, and had better start at once. */
    private Plan.Merge merge(List<Plan.Task> tasks, List<Plan.SortKey> keys, Page page) {
        Scan anchor = partial.anchor();
        int columns = page.isLimited() && tasks.size() > 1 ? rangeColumns(anchor, block) : 0;
        if (columns == 0) {
            return new Plan.Merge(tasks, keys, null);
        }
        List<KeyType> types = keyColumns.stream()
                .limit(columns)
                .map(column -> requireNonNull(KeyType.ofOid(partial.type(column))))
                .toList();
        return new Itinerary(anchor.sharding.keyspace(), anchor.positions(bindings.parameters()), types, keys)
                .merge(tasks, !anchor.hasNoNull(firstOfRange(anchor)));
    }

    /** How many of the leading sort keys are the leading columns of the scan's range, and sort as its positions do. */
    static int rangeColumns(Scan scan, Block block) {
        List<Query.SortItem> order = orderOf(block);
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

    public static String direction(Query.SortItem key) {
        return (key.descending() ? " DESC" : "") + (key.nullsFirst() ? " NULLS FIRST" : " NULLS LAST");
    }

    private static List<Query.SortItem> orderOf(Block block) {
        return requireNonNull(block.select).tail().orderBy().items();
    }

    private String orderBy() {
        return order.isEmpty() ? "" : " ORDER BY " + String.join(", ", sortKeys());
    }

    private List<String> sortKeys() {
        List<String> keys = new ArrayList<>();
        for (int i = 0; i < order.size(); i++) {
            keys.add(Partial.column(keyColumns.get(i)) + direction(order.get(i)));
        }
        return keys;
    }
}
