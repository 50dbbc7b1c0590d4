package dev.cleave.plan.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.model.Type;
import dev.cleave.partition.Position;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.ExpressionBinder;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.OutputColumns;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.bind.Rows;
import dev.cleave.plan.exchange.Cargo;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Expr;
import dev.cleave.sql.From;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Syntax;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lists the first rows of a locking SELECT without locking them or computing its select list. A row is known by the primary
 * key of each table in FROM, or else by its address.
 */
final class Candidates {
    /** @param condition is true of this row alone, on its node */
    record Candidate(String node, String condition) {}

    private static final int OID = 26;
    private static final int TID = 27;

    /** @param field null for a system column */
    private record Mark(Reference table, @Nullable Field field, String sql, int type) {}

    private final Analysis analysis;
    private final Bindings bindings;
    private final Scan anchor;
    private final Block block;
    private final Query.Select select;
    private final Splice text;

    /** The anchor's key, then what tells rows apart. */
    private final List<Mark> marks = new ArrayList<>();

    private final List<String> sortKeys = new ArrayList<>();

    private Candidates(Analysis analysis, Bindings bindings, Scan anchor) {
        this.analysis = analysis;
        this.bindings = bindings;
        this.anchor = anchor;
        this.block = requireNonNull(analysis.block);
        this.select = requireNonNull(block.select);
        this.text = analysis.edit(bindings);
    }

    /** Null if the rows cannot be listed ahead, or not told apart, as those of a subquery or a function in FROM. */
    static @Nullable Candidates of(Analysis analysis, Bindings bindings, Scan anchor) {
        Candidates candidates = new Candidates(analysis, bindings, anchor);
        return candidates.mayFilterTwice() && candidates.findMarks() && candidates.findSortKeys() ? candidates : null;
    }

    boolean haveKeys() {
        return marks.stream().allMatch(mark -> mark.field() != null);
    }

    /** Column privileges may keep from the client what its statement does not read. */
    Plan ifReadable(Supplier<Plan> then, Supplier<Plan> otherwise) {
        String checks = marks.stream()
                .filter(mark -> mark.field() == null || !mark.table().uses(mark.field()))
                .filter(mark -> !mark.table().relation.owner().equals(analysis.context.role()))
                .map(mark -> "pg_catalog.has_column_privilege(%s::pg_catalog.oid, %s::pg_catalog.text, 'SELECT')"
                        .formatted(
                                Integer.toUnsignedString(mark.table().relation.oid()), Quote.literal(columnName(mark))))
                .collect(joining(" AND "));
        return checks.isEmpty()
                ? then.get()
                : Plan.Evaluate.probe(
                        new Plan.Task(Cluster.HOME, "SELECT " + checks),
                        rows -> "t".equals(rows.get(0).get(0)) ? then.get() : otherwise.get());
    }

    Plan first(long count, Function<List<Candidate>, Plan> then) {
        List<Integer> keyColumns = IntStream.range(marks.size(), marks.size() + sortKeys.size())
                .boxed()
                .toList();
        Page page = new Page(0, count, false);
        List<Slot> slots = Stream.concat(
                        marks.stream().map(mark -> Slot.plain(mark.type())),
                        block.sortFields.stream().map(field -> Slot.of(field, analysis.context.schema())))
                .toList();
        return new Partial(analysis, bindings, anchor, sql(page), slots).withTypes(typed -> {
            Plan sorted = new Sorting(typed, keyColumns, outputs()).plan(page);
            if (sorted == null) {
                throw SqlError.refusal(
                        "cannot lock rows of several nodes in the order of a value that cannot travel",
                        "Order by the fields of the row.");
            }
            return new Plan.Evaluate(
                    sorted,
                    rows -> then.apply(rows.stream().map(this::candidate).toList()));
        });
    }

    /** A row is tested again when it is locked. A queue may well ask the clock whether a job is due. */
    private boolean mayFilterTwice() {
        List<Syntax> parts = new ArrayList<>();
        select.from().items().forEach(item -> item.walk(parts::add));
        select.where().items().forEach(where -> where.walk(parts::add));
        return parts.stream()
                .noneMatch(part -> part instanceof Expr.Call call
                        && !call.name().last().equals("clock_timestamp")
                        && analysis.context.isVolatile(call.name().parts()));
    }

    private boolean findMarks() {
        List<Reference> tables = new ArrayList<>();
        if (block.returnsSets
                || select.items().span().isEmpty()
                || !select.from().items().stream().allMatch(item -> addTables(item, tables))) {
            return false;
        }
        for (int column = 0; column < anchor.sharding.width(); column++) {
            int index = column;
            tables.stream()
                    .flatMap(table -> table.fields.stream())
                    .filter(field -> field.standsFor(anchor, index))
                    .limit(1)
                    .forEach(field -> marks.add(markOf(field)));
        }
        return marks.size() == anchor.sharding.width() && tables.stream().allMatch(this::addMarks);
    }

    private boolean addTables(From item, List<Reference> tables) {
        if (item instanceof From.Join join) {
            return join.alias() == null && addTables(join.left(), tables) && addTables(join.right(), tables);
        }
        List<Reference> found = analysis.statement.references.stream()
                .filter(table -> table.syntax.equals(item))
                .toList();
        return tables.addAll(found);
    }

    private boolean addMarks(Reference table) {
        Reference.View view = table.view;
        Relation base = view != null && view.body().references.size() == 1
                ? view.body().references.get(0).relation
                : table.relation;
        List<Field> key = base.primaryKey().stream()
                .flatMap(name -> table.fields.stream()
                        .filter(field ->
                                field.origin() != null && field.origin().equals(base.column(name)))
                        .limit(1))
                .filter(this::survivesText)
                .toList();
        // Inheritance children may repeat their parent's primary key.
        boolean unique = base.kind() == Relation.Kind.PARTITIONED_TABLE
                || base.children().isEmpty();
        if (unique && !key.isEmpty() && key.size() == base.primaryKey().size()) {
            key.stream().map(this::markOf).forEach(marks::add);
            return true;
        }
        String name = Quote.identifier(table.syntax.exposedName());
        marks.add(new Mark(table, null, name + ".tableoid", OID));
        marks.add(new Mark(table, null, name + ".ctid", TID));
        return view == null;
    }

    private boolean findSortKeys() {
        List<String> outputs = new ArrayList<>();
        for (Query.Item item : select.items().items()) {
            Rows star = block.stars.get(item);
            if (star == null ? ExpressionBinder.expands(item.value()) : star.open()) {
                return false;
            } else if (star == null) {
                outputs.add(text.apply(item.value().span()));
            } else {
                star.fields().forEach(field -> outputs.add(nameOf(field)));
            }
        }
        for (Query.SortItem key : select.tail().orderBy().items()) {
            int index = OutputColumns.indexOf(key.value(), bindings.columns());
            sortKeys.add(index < 0 ? text.apply(key.value().span()) : outputs.get(index));
        }
        return true;
    }

    private String sql(Page page) {
        StringJoiner order = new StringJoiner(", ", " ORDER BY ", "");
        int position = marks.size();
        for (Query.SortItem key : select.tail().orderBy().items()) {
            order.add(++position + Sorting.direction(key));
        }
        Query.With with = select.with();
        return (with == null ? "" : text.apply(with.span()) + " ") + "SELECT "
                + Stream.concat(marks.stream().map(Mark::sql), sortKeys.stream())
                        .collect(joining(", ")) + " "
                + text.apply(select.from().span()) + " "
                + text.apply(select.where().span()) + order + page.sql();
    }

    /** The position of the row, and then its marks as text. */
    private String outputs() {
        List<String> columns =
                IntStream.range(0, marks.size()).mapToObj(Partial::column).toList();
        String position = anchor.sharding.keyspace().positionSql(columns.subList(0, anchor.sharding.width()));
        return "pg_catalog.encode(" + position + ", 'hex'), " + String.join(", ", columns);
    }

    private Candidate candidate(List<@Nullable String> row) {
        StringJoiner condition = new StringJoiner(" AND ");
        for (int i = anchor.sharding.width(); i < marks.size(); i++) {
            String value = row.get(i + 1);
            String sql = marks.get(i).sql();
            condition.add(value == null ? sql + " IS NULL" : sql + " = " + Quote.literal(value));
            if (value != null && marks.get(i).type() == TID) {
                // A TID scan does not test its condition again on the row's next version.
                condition.add(sql + "::pg_catalog.text = " + Quote.literal(value));
            }
        }
        Position position = Position.ofHex(requireNonNull(row.get(0)));
        return new Candidate(anchor.sharding.keyspace().placement().ownerOf(position), condition.toString());
    }

    private Mark markOf(Field field) {
        return new Mark(requireNonNull(field.reference()), field, nameOf(field), field.type());
    }

    private boolean survivesText(Field field) {
        Type type = analysis.context.schema().type(field.type());
        return type != null && type.kind() != Type.Kind.COMPOSITE && Cargo.survivesText(type, analysis.context);
    }

    private static String columnName(Mark mark) {
        Reference table = mark.table();
        return mark.field() == null
                ? mark.sql().substring(mark.sql().lastIndexOf('.') + 1)
                : table.relation
                        .columns()
                        .get(table.fields.indexOf(mark.field()))
                        .name();
    }

    private static String nameOf(Field field) {
        Reference table = field.reference();
        return table == null ? Quote.identifier(requireNonNull(field.name())) : table.qualified(field);
    }
}
