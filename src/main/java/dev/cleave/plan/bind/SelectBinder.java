package dev.cleave.plan.bind;

import dev.cleave.plan.Effect;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Expr;
import dev.cleave.sql.From;
import dev.cleave.sql.Name;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Binds one SELECT, clause by clause in the order in which PostgreSQL evaluates them. */
final class SelectBinder {
    private final Binder binder;
    private final Analysis analysis;
    private final ExpressionBinder expressions;
    private final Query.Select select;
    private final List<Query.Tail> tails;
    private final Frame outer;
    private final Block block;

    SelectBinder(Binder binder, Query.Select select, List<Query.Tail> tails, Frame outer) {
        this.binder = binder;
        this.analysis = binder.analysis;
        this.expressions = binder.expressions;
        this.select = select;
        this.tails = tails;
        this.outer = outer;
        this.block = outer.block();
    }

    Rows bind() {
        block.select = select;
        if (select.items().span().isEmpty() && select.items().item() != null) {
            int keyword = select.from().span().start();
            binder.fragment.tableKeywords.add(new Span(keyword, keyword + "TABLE".length()));
        }
        int start = analysis.position();
        int scansBefore = analysis.scans.size();
        FromBinder.Bound input = binder.from.bindAll(select.from().items(), List.of(), outer);
        Extent extent = analysis.since(start);
        Frame frame = outer.with(input.sources());
        select.where().items().forEach(where -> binder.conditions.apply(where, frame, extent));
        block.inputDrivers = input.rows().drivers();
        block.sortedInput = binder.orders.sorts(input.rows());

        block.open = frame.isOpen();
        if (select.groupBy().isPresent() || select.distinct().isPresent()) {
            binder.fragment.groupings.add(block);
        }
        if (select.groupBy().isPresent()) {
            new GroupBinder(binder, select, frame).bind();
        }
        block.afterGrouping = true;
        Rows rows = binder.items(select.items().items(), frame, block.inputDrivers);
        expressions.bindAll(select.having().items(), frame);
        select.windows().items().forEach(window -> expressions.bindParts(window, frame));
        List<Field> distinctOn = new ArrayList<>();
        for (Expr key : select.distinct().items()) {
            distinctOn.add(sortKey(key, rows, frame));
        }
        for (Query.Tail tail : tails) {
            for (Query.SortItem key : tail.orderBy().items()) {
                block.sortFields.add(sortKey(key.value(), rows, frame));
            }
            if (tail.locking().isPresent()) {
                lock(lockedNames(select, tail), frame, extent);
            }
        }
        block.aggregated |= select.groupBy().isPresent() || select.having().isPresent();
        boolean limited = binder.limits(tails, frame);

        // Which rows these pick may depend on their physical order, which differs between copies of a table.
        boolean picks = limited || !distinctOn.isEmpty() || !block.windows.isEmpty();
        boolean overCopies =
                extent.start() < extent.end() && analysis.scans.size() == scansBefore && block.inputDrivers.isEmpty();
        if (picks && overCopies && !block.outermost && !block.correlated) {
            analysis.footprint.indivisibles.add(Binder.UNREPEATABLE);
        }
        if (block.outermost) {
            analysis.block = block;
        }
        rows = narrow(rows, extent, distinctOn);
        noteOrder(rows, input.sources());
        return limited ? rows.sealed() : rows;
    }

    private void noteOrder(Rows rows, List<Frame.Source> sources) {
        List<Query.SortItem> order =
                tails.stream().flatMap(tail -> tail.orderBy().items().stream()).toList();
        boolean alone = sources.size() == 1 && !(select.from().item() instanceof From.Join);
        if (InnerOrders.showsOrder(block, !order.isEmpty())) {
            sources.forEach(source -> binder.orders.keep(source, alone));
        }
        if (!order.isEmpty()) {
            List<Field> values = new ArrayList<>();
            for (Query.Item item : select.items().items()) {
                Rows star = block.stars.get(item);
                values.addAll(star == null ? List.of(analysis.valueOf(item.value())) : star.fields());
            }
            binder.orders.note(rows, order, values, analysis);
        } else if (block.sortedInput) {
            boolean keepsOrder = !block.aggregated
                    && block.windows.isEmpty()
                    && !select.distinct().isPresent();
            if (keepsOrder && alone) {
                block.innerOrder = binder.orders.clauseFor(sources.get(0), analysis.context);
            }
            binder.orders.noteUnknown(rows);
        }
    }

    /** Grouping, windows and DISTINCT keep the keys of a scan apart only if they are by that key. */
    private Rows narrow(Rows selected, Extent extent, List<Field> distinctOn) {
        Rows rows = block.outermost ? selected : selected.keeping(scan -> extent.contains(scan.position));
        if (block.aggregated) {
            rows = rows.groupedBy(block.groupFields);
        }
        for (Query.Window window : block.windows) {
            rows = rows.groupedBy(partitionOf(window));
        }
        block.outputDrivers = rows.drivers();
        if (!distinctOn.isEmpty()) {
            rows = rows.groupedBy(distinctOn);
        } else if (select.distinct().isPresent()) {
            List<Scan> drivers =
                    rows.drivers().stream().filter(Rows.keyAmong(rows.fields())).toList();
            rows = new Rows(rows.fields(), rows.open(), drivers);
        }
        block.distinctDrivers = rows.drivers();
        return rows;
    }

    private List<Field> partitionOf(Query.Window window) {
        // A window can extend only one that is defined before it.
        Query.Window current = window;
        List<Query.Window> named = select.windows().items();
        for (int i = named.size() - 1; i >= 0; i--) {
            if (current.base() != null && current.base().equals(named.get(i).name())) {
                current = named.get(i);
            }
        }
        return current.partitionBy().stream().map(analysis::valueOf).toList();
    }

    /** In ORDER BY and DISTINCT ON a name means an output column if there is one. */
    private Field sortKey(Expr key, Rows output, Frame frame) {
        int position = OutputColumns.position(key);
        if (position > 0) {
            return output.open() || position > output.fields().size()
                    ? Field.OPAQUE
                    : output.fields().get(position - 1);
        }
        String name = OutputColumns.bareName(key);
        Field named = name == null ? null : output.field(name);
        if (named != null) {
            return named;
        }
        expressions.bind(key, frame);
        return name != null && output.open() ? Field.OPAQUE : analysis.valueOf(key);
    }

    /** Empty if it locks all of a FROM that has more than tables in it. */
    private static List<String> lockedNames(Query.Select select, Query.Tail tail) {
        List<Query.Lock> locks = tail.locking().items();
        if (locks.stream().noneMatch(lock -> lock.tables().isEmpty())) {
            return locks.stream()
                    .flatMap(lock -> lock.tables().stream())
                    .map(Name::last)
                    .distinct()
                    .toList();
        }
        List<From> items = select.from().items().stream().flatMap(From::leaves).toList();
        return items.stream().allMatch(From.Table.class::isInstance)
                ? items.stream().map(item -> ((From.Table) item).exposedName()).toList()
                : List.of();
    }

    private void lock(List<String> names, Frame frame, Extent extent) {
        analysis.footprint.add(Effect.WRITES);
        List<Reference> named = frame.sources().stream()
                .filter(source -> source.name() != null && names.contains(source.name()))
                .flatMap(source -> Stream.ofNullable(source.reference()))
                .filter(table -> table.view == null)
                .toList();
        for (Reference table :
                !names.isEmpty() && named.size() == names.size() ? named : analysis.referencesIn(extent)) {
            table.locked = true;
            // Clients exclude each other only if they all lock the same copy.
            if (analysis.context.isReplicated(table.relation)) {
                analysis.footprint.homeNeeds.add(
                        "a lock on rows of " + Footprint.the("replicated table", table.relation.name()));
            }
        }
    }
}
