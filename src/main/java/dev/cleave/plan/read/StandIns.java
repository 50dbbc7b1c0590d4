package dev.cleave.plan.read;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Rows;
import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.keys.Equalities;
import dev.cleave.plan.keys.KeyColumn;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.From;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A set operation, a full join and one of several mentions of a WITH query are linear in no single scan, but can be in the
 * keys of several taken together. Each then gets a scan that <i>stands in</i> for those, and is joined, grouped and
 * divided by as a table's is.
 */
public final class StandIns {
    private StandIns() {}

    /**
     * The rows of a set operation.
     *
     * @param united what is known of its columns, whose keys are kept only where they are compared as keys are
     * @param comparesRows false for UNION ALL, whose equal rows need not meet on one node
     */
    public static Rows ofSetOperation(List<Piece> operands, Rows united, boolean comparesRows, Analysis analysis) {
        List<Scan> anchors = new ArrayList<>();
        for (Piece operand : operands) {
            Scan anchor = anchorOf(operand);
            if (anchor == null || (!anchors.isEmpty() && !anchor.sharding.isColocatedWith(anchors.get(0).sharding))) {
                return united;
            }
            anchors.add(anchor);
        }
        Scan all = analysis.newStandIn(anchors);
        List<Field> fields = new ArrayList<>();
        for (Field field : united.fields()) {
            int index = fields.size();
            fields.add(withKey(
                    field,
                    all,
                    (ignored, column) -> !field.restricts().isEmpty()
                            && IntStream.range(0, anchors.size())
                                    .allMatch(i -> operands.get(i)
                                            .rows()
                                            .fields()
                                            .get(index)
                                            .standsFor(anchors.get(i), column))));
        }
        if (comparesRows && !Rows.keyAmong(fields).test(all)) {
            return united;
        }
        anchors.forEach(anchor -> anchor.follow(all));
        return new Rows(fields, united.open(), List.of(all));
    }

    /** The rows of a full join, of which the first fields are those that USING has merged. */
    public static Rows ofFullJoin(From.Join join, Rows left, Rows right, Rows joined, Analysis analysis) {
        List<List<Field>> pairs = new ArrayList<>();
        List<String> merged = join.natural() ? sharedNames(left, right) : join.using();
        for (String name : merged) {
            Field one = left.field(name);
            Field other = right.field(name);
            pairs.add(one == null || other == null ? List.of(Field.OPAQUE, Field.OPAQUE) : List.of(one, other));
        }
        join.on().items().forEach(condition -> pairs.addAll(Equalities.equated(condition, analysis)));
        for (Scan one : left.drivers()) {
            for (Scan other : right.drivers()) {
                BiPredicate<List<Field>, Integer> equates = (pair, column) ->
                        pair.stream().noneMatch(field -> analysis.context.hasOwnEquality(field.type()))
                                && pair.stream().anyMatch(field -> field.standsFor(one, column))
                                && pair.stream().anyMatch(field -> field.standsFor(other, column));
                if (one.sharding.isColocatedWith(other.sharding)
                        && columnsOf(one)
                                .allMatch(column -> pairs.stream().anyMatch(pair -> equates.test(pair, column)))) {
                    Scan both = analysis.newStandIn(List.of(one, other));
                    one.follow(both);
                    other.follow(both);
                    List<Field> fields = new ArrayList<>(joined.fields());
                    for (int i = 0; i < merged.size(); i++) {
                        List<Field> pair = pairs.get(i);
                        fields.set(
                                i,
                                withKey(
                                        fields.get(i),
                                        both,
                                        (field, column) -> !field.restricts().isEmpty() && equates.test(pair, column)));
                    }
                    return new Rows(fields, joined.open(), List.of(both));
                }
            }
        }
        return joined;
    }

    /**
     * The rows of one mention of a WITH query that has several.
     *
     * @param anchor divides the query
     * @param own as they would be for an only mention
     * @param shared with all taken away that lets one mention restrict the others
     */
    public static Rows ofMention(Scan anchor, Rows own, Rows shared, Analysis analysis) {
        Scan mention = analysis.newStandIn(List.of(anchor));
        anchor.serve(mention);
        List<Field> fields = new ArrayList<>();
        for (Field field : own.fields()) {
            Field sealed = shared.fields().get(fields.size());
            fields.add(withKey(sealed, mention, (ignored, column) -> field.standsFor(anchor, column)));
        }
        return new Rows(fields, shared.open(), List.of(mention));
    }

    /** The scan that divides a query. If several do, one whose key it shows. */
    public static @Nullable Scan anchorOf(Piece query) {
        Rows rows = query.rows();
        return Scan.anchor(
                rows.drivers().stream()
                        .sorted(Comparator.comparing(
                                Rows.keyAmong(rows.fields()).negate()::test))
                        .toList(),
                query.scans());
    }

    /** The field, known also as those columns of the stand-in's key that pass the test. */
    private static Field withKey(Field field, Scan standIn, BiPredicate<Field, Integer> isColumn) {
        boolean ordered = Rows.concat(field.restricts(), field.keyOf()).stream().allMatch(KeyColumn::ordered);
        List<KeyColumn> keys = columnsOf(standIn)
                .filter(column -> isColumn.test(field, column))
                .mapToObj(column -> new KeyColumn(standIn, column, standIn, ordered))
                .toList();
        return new Field(
                field.name(),
                field.type(),
                Rows.concat(field.keyOf(), keys),
                Rows.concat(field.restricts(), keys),
                field.constant(),
                field.origin(),
                field.reference());
    }

    /** None if the columns are not all known, in which case the join merges none that the binder knows of. */
    private static List<String> sharedNames(Rows left, Rows right) {
        return left.open() || right.open()
                ? List.of()
                : left.fields().stream()
                        .map(Field::name)
                        .filter(name -> name != null && right.field(name) != null)
                        .toList();
    }

    private static IntStream columnsOf(Scan scan) {
        return IntStream.range(0, scan.sharding.width());
    }
}
