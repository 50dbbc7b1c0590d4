package dev.cleave.plan.bind;

import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.read.Sorting;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Follows the ORDER BY of subqueries and views outwards. SQL lets the outer query ignore it, but PostgreSQL does not, and
 * clients count on that.
 */
final class InnerOrders {
    private static final Set<String> BLIND_AGGREGATES = Set.of("""
            count sum avg min max bool_and bool_or every bit_and bit_or bit_xor stddev stddev_pop stddev_samp \
            variance var_pop var_samp""".split(" "));

    private record Key(int column, Query.SortItem item) {}

    /** For the scans that drive a sorted query, its order in terms of its result; empty if that cannot say it. */
    private final Map<Scan, List<Key>> orders = new HashMap<>();

    boolean sorts(Rows rows) {
        return rows.drivers().stream().anyMatch(orders::containsKey);
    }

    /** The rows come in some order that their columns do not tell. */
    void noteUnknown(Rows rows) {
        rows.drivers().forEach(scan -> orders.put(scan, List.of()));
    }

    /** The same rows under other drivers. */
    void pass(Rows from, Rows to) {
        if (sorts(from)) {
            to.drivers().forEach(scan -> orders.put(scan, orderOf(from)));
        }
    }

    /** @param values the expressions behind the result's columns, as far as they are known */
    void note(Rows result, List<Query.SortItem> order, List<Field> values, Analysis analysis) {
        List<Key> keys = new ArrayList<>();
        for (Query.SortItem item : order) {
            int column = result.open() || item.using() != null ? -1 : columnOf(item.value(), result, values, analysis);
            if (column < 0) {
                noteUnknown(result);
                return;
            }
            keys.add(new Key(column, item));
        }
        result.drivers().forEach(scan -> orders.put(scan, keys));
    }

    /** An ORDER BY that keeps the order of the only item in FROM; null if there is none that the client may use. */
    @Nullable
    String clauseFor(Frame.Source source, Context context) {
        List<Field> fields = source.rows().fields();
        StringJoiner clause = new StringJoiner(", ", " ORDER BY ", " ");
        List<Key> keys = orderOf(source.rows());
        for (Key key : keys) {
            Field field = fields.get(key.column());
            Reference view = source.reference();
            boolean readable =
                    view == null || view.uses(field) || view.relation.owner().equals(context.role());
            long namesakes = fields.stream()
                    .filter(other -> Objects.equals(other.name(), field.name()))
                    .count();
            if (source.name() == null || field.name() == null || namesakes > 1 || !readable) {
                return null;
            }
            clause.add(Quote.qualified(source.name(), field.name()) + Sorting.direction(key.item()));
        }
        return keys.isEmpty() ? null : clause.toString();
    }

    /** Whether a query's result can tell in which order its FROM gave the rows. */
    static boolean showsOrder(Block block, boolean sortsAgain) {
        return block.aggregated
                ? block.lendsAggregate
                        || block.aggregates.stream()
                                .anyMatch(call -> call.orderBy().isEmpty()
                                        && !call.distinct()
                                        && !BLIND_AGGREGATES.contains(
                                                call.name().last()))
                : !sortsAgain
                        || !block.windows.isEmpty()
                        || !Objects.requireNonNull(block.select)
                                .distinct()
                                .items()
                                .isEmpty();
    }

    /**
     * Has a sorted view keep its order if its rows travel.
     *
     * @param alone whether it is all of its FROM. PostgreSQL keeps no order through a join for certain.
     */
    void keep(Frame.Source source, boolean alone) {
        Reference view = source.reference();
        if (view == null || view.view == null || !sorts(source.rows())) {
            return;
        }
        List<Key> keys = orderOf(source.rows());
        if (alone || !keys.isEmpty()) {
            view.order = keys.stream()
                    .map(key -> new Reference.SortKey(view.fields.get(key.column()), Sorting.direction(key.item())))
                    .toList();
        }
    }

    private List<Key> orderOf(Rows rows) {
        return rows.drivers().isEmpty()
                ? List.of()
                : orders.getOrDefault(rows.drivers().get(0), List.of());
    }

    private static int columnOf(Expr key, Rows result, List<Field> values, Analysis analysis) {
        int position = OutputColumns.position(key);
        if (position > 0) {
            return position <= result.fields().size() ? position - 1 : -1;
        }
        String name = OutputColumns.bareName(key);
        int named = name == null
                ? -1
                : result.fields().stream().map(Field::name).toList().indexOf(name);
        Field value = analysis.valueOf(key);
        return named >= 0 || value.reference() == null ? named : values.indexOf(value);
    }
}
