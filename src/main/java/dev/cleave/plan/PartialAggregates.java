package dev.cleave.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.sql.Clause;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Syntax;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a grouped SELECT in two steps. Each node groups its own rows; home then runs the client's query over those
 * groups, with each aggregate replaced by one that combines them.
 */
final class PartialAggregates {
    /** A place in the query, and the column of the nodes' result that it reads. Without a combiner it is a group key. */
    private record Use(Expr place, int column, @Nullable Combiner combiner) {}

    private final Analysis analysis;
    private final Query.Select select;
    private final Block block;
    private final Bindings bindings;
    private final Splice text;

    private final List<String> columns = new ArrayList<>();
    private final List<Integer> types = new ArrayList<>();
    private final Map<String, Integer> groups = new HashMap<>();
    private final Map<String, Integer> aggregates = new HashMap<>();
    private final IdentityHashMap<Field, Integer> fieldNumbers = new IdentityHashMap<>();
    private final List<Use> uses = new ArrayList<>();
    private int groupColumns;

    PartialAggregates(Analysis analysis, Query.Select select, Block block, Bindings bindings) {
        this.analysis = analysis;
        this.select = select;
        this.block = block;
        this.bindings = bindings;
        this.text = analysis.edit(bindings);
    }

    @Nullable
    Plan plan() {
        Scan anchor = analysis.anchor(block.inputDrivers);
        List<Query.Item> items = select.items().items();
        boolean fits = block.aggregated
                && block.plainGrouping
                && !block.returnsSets
                && items.size() == bindings.columns().size()
                && items.stream().map(Query.Item::value).noneMatch(ExpressionBinder::expands);
        if (anchor == null || !fits || !addGroups() || !findUses() || columns.isEmpty()) {
            return null;
        }
        Query.With with = select.with();
        String sql = (with == null ? "" : text.apply(with.span()) + " ") + "SELECT " + String.join(", ", columns) + " "
                + text.apply(select.from().span()) + " "
                + text.apply(select.where().span())
                + groupBy(i -> String.valueOf(i + 1));
        return new Partial(analysis, bindings, anchor, sql, types).withTypes(typed -> {
            Plan plan = finish(typed);
            return plan != null ? plan : Gather.plan(analysis, bindings);
        });
    }

    private boolean addGroups() {
        for (Expr group : block.groups) {
            // A column of the nodes' result is one value, and its collation no longer overrides others.
            if (ExpressionBinder.expands(group)
                    || (group instanceof Expr.Other other && other.form() == Expr.Other.Form.COLLATE)) {
                return false;
            }
            groups.putIfAbsent(fingerprint(group), columns.size());
            columns.add(text.apply(group.span()));
            types.add(analysis.valueOf(group).type());
        }
        for (Field field : block.dependentFields()) {
            if (!Cargo.canGroup(field.type(), analysis.context.schema())) {
                return false;
            }
            groups.putIfAbsent(number(field), columns.size());
            columns.add(requireNonNull(field.reference()).qualified(field));
            types.add(field.type());
        }
        groupColumns = columns.size();
        return true;
    }

    private boolean findUses() {
        List<Syntax> parts = new ArrayList<>(select.items().items());
        parts.addAll(select.having().items());
        parts.addAll(select.windows().items());
        Stream.concat(
                        select.distinct().items().stream(),
                        select.tail().orderBy().items().stream().map(Query.SortItem::value))
                .filter(key -> OutputColumns.indexOf(key, bindings.columns()) < 0)
                .forEach(parts::add);
        parts.addAll(select.tail().limit().items());
        parts.addAll(select.tail().offset().items());
        return parts.stream().allMatch(this::findUses);
    }

    /** False if the part reads anything but group keys and aggregates that can be combined. */
    private boolean findUses(Syntax part) {
        if (part instanceof Expr.Call call && block.aggregates.contains(call)) {
            return addAggregate(call);
        } else if (part instanceof Expr.Call call && tellsDomainsApart(call)) {
            return false;
        }
        boolean constant = part instanceof Expr.Literal || part instanceof Expr.Parameter;
        Integer group =
                part instanceof Expr value && !constant && groupColumns > 0 ? groups.get(fingerprint(value)) : null;
        if (group != null) {
            uses.add(new Use((Expr) part, group, null));
            return true;
        }
        return !(part instanceof Expr.Column || part instanceof Expr.Subquery)
                && part.children().stream().allMatch(this::findUses);
    }

    /** Values travel as their base types, which may select another function. */
    private boolean tellsDomainsApart(Expr.Call call) {
        Context context = analysis.context;
        return (call.name().last().equals("pg_typeof")
                        || !context.routines(call.name().parts()).isEmpty())
                && call.arguments().stream()
                        .map(argument -> analysis.valueOf(argument).type())
                        .anyMatch(type -> context.schema().baseTypeOf(type) != type);
    }

    private boolean addAggregate(Expr.Call call) {
        Combiner combiner = Combiner.of(call, analysis.context);
        if (combiner == null) {
            return false;
        }
        List<Expr.Call> varying = new ArrayList<>();
        call.walk(node -> {
            if (node instanceof Expr.Call inner && FillValues.varies(inner, analysis.context)) {
                varying.add(inner);
            }
        });
        int first = varying.isEmpty()
                ? aggregates.computeIfAbsent(fingerprint(call), key -> columns.size())
                : columns.size();
        if (first == columns.size()) {
            String arguments =
                    text.apply(new Span(call.name().span().end(), call.span().end()));
            int argument = call.arguments().isEmpty()
                    ? 0
                    : analysis.valueOf(call.arguments().get(0)).type();
            for (String part : combiner.parts(call.name().last())) {
                columns.add("pg_catalog." + part + arguments);
                types.add(Combiner.typeOf(part, analysis.context.schema().baseTypeOf(argument)));
            }
        }
        uses.add(new Use(call, first, combiner));
        return true;
    }

    private @Nullable Plan finish(Partial partial) {
        Splice last = text.copy();
        for (Use use : uses) {
            String sql = use.combiner() == null
                    ? Partial.column(use.column())
                    : use.combiner()
                            .combine(
                                    ((Expr.Call) use.place()).name().last(),
                                    use.column(),
                                    partial.types().get(use.column()));
            if (sql == null) {
                return null;
            }
            last.replace(use.place().span(), " " + sql + " ");
        }
        for (int i = 0; i < bindings.columns().size(); i++) {
            Query.Item item = select.items().items().get(i);
            if (item.alias() == null) {
                last.insert(
                        item.span().end(),
                        " AS " + Quote.identifier(bindings.columns().get(i).name()));
            }
        }
        Span input = new Span(
                select.from().span().start(),
                Stream.of(select.from(), select.where(), select.groupBy())
                        .filter(Clause::isPresent)
                        .mapToInt(clause -> clause.span().end())
                        .max()
                        .orElseThrow());
        return partial.finish(rows -> last.replace(input, " FROM " + rows + groupBy(Partial::column) + " ")
                .apply());
    }

    private String groupBy(IntFunction<String> key) {
        return groupColumns == 0
                ? ""
                : IntStream.range(0, groupColumns).mapToObj(key).collect(joining(", ", " GROUP BY ", ""));
    }

    /** The same for two expressions that are written alike, however their columns are qualified. */
    private String fingerprint(Expr value) {
        Splice form = new Splice(analysis.statement.text);
        value.walk(node -> {
            if (node instanceof Expr.Column column && analysis.valueOf(column).name() != null) {
                form.replace(column.span(), number(analysis.valueOf(column)));
            }
        });
        return form.apply(value.span());
    }

    /** No statement has a zero character in it. */
    private String number(Field field) {
        return "\0" + fieldNumbers.computeIfAbsent(field, key -> fieldNumbers.size()) + "\0";
    }
}
