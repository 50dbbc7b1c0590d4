package dev.cleave.plan.read;

import dev.cleave.model.Relation;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Reference;
import dev.cleave.sql.Query;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A locking read of several steps lists its rows at one moment, and takes each only if it is still as it was listed. What
 * it compares is the row's <i>version</i>, a digest of the values that the statement uses.
 */
public final class Versions {
    private static final String SIGN = "pg_catalog.concat('cleave.version', ROW(";

    private Versions() {}

    /** Whether a step compares versions, and so keeps itself to the statement's moment. */
    public static boolean areComparedIn(String sql) {
        return sql.contains(SIGN);
    }

    static String of(List<String> values) {
        return "pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(%s%s)), 'UTF8')), 'hex')"
                .formatted(SIGN, String.join(", ", values));
    }

    /** The stored columns that the statement reads. What a view computes may differ each time. */
    static Stream<String> columnsOf(Reference table) {
        return table.fields.stream()
                .filter(field -> table.uses(field) && (table.view == null || field.origin() != null))
                .map(table::qualified);
    }

    /** Whether a row of the result depends on nothing but one row, which nobody can change while it is locked. */
    static boolean areOfLockedRowsAlone(Analysis analysis, Query.Select select) {
        Set<Integer> hidden = new HashSet<>(analysis.footprint.tables);
        for (Reference table : analysis.references) {
            hidden.remove(table.relation.oid());
            hidden.remove(table.relation.root());
        }
        return hidden.isEmpty()
                && analysis.references.stream()
                                .filter(table -> table.shipped == null && table.relation.kind() != Relation.Kind.VIEW)
                                .count()
                        == 1
                && select.tail().locking().items().stream()
                        .noneMatch(lock -> lock.strength() == Query.Lock.Strength.KEY_SHARE);
    }
}
