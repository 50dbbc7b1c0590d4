package dev.cleave.execute;

import static dev.cleave.execute.Target.nameOf;
import static dev.cleave.sql.Quote.identifier;
import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Column;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Syntax;
import dev.cleave.sql.Write;
import java.util.List;
import java.util.Set;

/**
 * SQL by which a step asks what the row at hand was under a kept snapshot.
 *
 * @param readable the columns of the target, system columns too, that the client may read
 * @param policies the conditions under which the client may change or lock its rows
 */
record EarlierRows(Keeper keeper, Target target, Set<String> readable, List<String> policies) {
    private static final String OLDEST =
            "pg_catalog.xid(pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()))";

    /** A query for {@link #readable}. */
    static String readableColumns(Target target) {
        return """
                SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = CAST(%s AS pg_catalog.regclass) \
                AND pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')""".formatted(literal(target.name()));
    }

    /** True only of a row that the snapshot had as it is now, or that PostgreSQL tests again after it has passed. */
    String isUnchanged() {
        return hasVersions() ? hasSameVersion() : hasSameValues();
    }

    /** Whether {@link #satisfied} can be asked. */
    boolean canRecall() {
        return hasVersions() && target.canBeRecalled();
    }

    /** Whether the snapshot had the row, and the condition held of it then. Other tables' rows stay those at hand. */
    String satisfied(String condition) {
        String key = target.table().primaryKey().stream()
                .map(column -> "%s, pg_catalog.format('%%L', %s)"
                        .formatted(literal(" AND " + identifier(column) + " = "), target.own(column)))
                .collect(joining(", "));
        String query = "pg_catalog.concat(%s, %s, %s, %s, ''')', %s)"
                .formatted(
                        literal("SELECT * FROM " + target.source() + " WHERE cleave.became(tableoid, ctid, "),
                        target.own("tableoid"),
                        literal(", '"),
                        target.own("ctid"),
                        key);
        return "EXISTS (SELECT FROM %s AS %s WHERE %s)"
                .formatted(keeper.rows(query, target.name()), target.alias(), condition);
    }

    /** What tells a row from the others: its version, or else its values. */
    String identity() {
        return canReadAll() ? target.own("tableoid") + ", " + target.own("ctid") : values();
    }

    /** Whether the snapshot had the row at hand as it is. Without versions, any is taken to. */
    String wasThere() {
        return canReadAll() ? hasSameVersion() : "true";
    }

    /** For a query under the snapshot: whether nobody has changed its row since. Likewise. */
    String hasStayed() {
        return canReadAll()
                ? "(CASE WHEN %1$s = '0' THEN true WHEN pg_catalog.age(%1$s) > pg_catalog.age(%2$s) THEN NOT %3$s ELSE false END)"
                        .formatted(target.own("xmax"), OLDEST, wasUpdated())
                : "true";
    }

    /** For a query under the snapshot: whether its row has a later version. */
    String wasUpdated() {
        return "(NOT %s = '0' AND cleave.was_updated(%s, %s))"
                .formatted(target.own("xmax"), target.own("tableoid"), target.own("ctid"));
    }

    boolean canReadAll() {
        return readable.containsAll(Target.SYSTEM_COLUMNS);
    }

    /**
     * Only a row that is no older than the oldest transaction then open is looked up. That settles subtransactions and
     * frozen rows too. The WHEN of a MERGE may name system columns only in a subquery.
     */
    private String hasSameVersion() {
        String oldest = keeper.rows(literal("SELECT " + OLDEST), "pg_catalog.xid");
        String query = "pg_catalog.concat(%s, %s, ''' AND tableoid = ', %s)"
                .formatted(
                        literal("SELECT true FROM " + target.source() + " WHERE ctid = '"),
                        target.own("ctid"),
                        target.own("tableoid"));
        return """
                CASE WHEN pg_catalog.age(%1$s) > (SELECT pg_catalog.age(oldest) FROM %2$s AS oldest) THEN true \
                WHEN %1$s = pg_catalog.xid(pg_catalog.pg_current_xact_id_if_assigned()) THEN true \
                ELSE EXISTS (SELECT FROM %3$s) OR %4$s END""".formatted(target.own("xmin"), oldest, keeper.rows(query, "boolean"), isRechecked());
    }

    /** A version that the write's own snapshot lacks is the successor of one that has passed. */
    private String isRechecked() {
        return "NOT EXISTS (SELECT FROM %s AS \"cleave.seen\" WHERE ctid = %s AND tableoid = %s OFFSET 0)"
                .formatted(target.source(), target.own("ctid"), target.own("tableoid"));
    }

    /** All rows are compared, once. */
    private String hasSameValues() {
        String all = "SELECT %s FROM %s AS %s".formatted(values(), target.source(), target.alias());
        return "%s NOT IN (%s EXCEPT ALL SELECT * FROM %s)"
                .formatted(values(), all, keeper.rows(literal(all), "pg_catalog.text"));
    }

    /** Those in the columns of the primary key, and in those that the step names. */
    private String values() {
        if (readable.isEmpty()) {
            throw SqlError.refusal(
                    "a write that reads rows of other nodes first needs the SELECT privilege on a column of \""
                            + target.table().name() + "\"",
                    "Grant it, or use REPEATABLE READ.");
        }
        List<String> columns = target.table().columns().stream()
                .map(Column::name)
                .filter(readable::contains)
                .filter(name -> target.table().primaryKey().contains(name)
                        || target.mentions(column -> nameOf(column).equals(name)
                                || column.names().isEmpty()
                                || nameOf(column).equals(target.syntax().exposedName())))
                .filter(name -> !wouldAddPolicies())
                .map(target::own)
                .toList();
        return "pg_catalog.concat(ROW(%s)) COLLATE pg_catalog.\"C\"".formatted(String.join(", ", columns));
    }

    private boolean hasVersions() {
        return canReadAll() && !wouldAddPolicies();
    }

    /** The policies for SELECT hold for a write only if it reads a column of its target. */
    private boolean wouldAddPolicies() {
        return target.table().rowSecurity() && target.query() instanceof Write && !readsTarget(target.query(), false);
    }

    private boolean readsTarget(Syntax node, boolean inSubquery) {
        if (node instanceof Expr.Column column) {
            return column.names().contains(target.syntax().exposedName())
                    || (!inSubquery
                            && column.names().size() == 1
                            && target.table().column(nameOf(column)) != null);
        }
        boolean inside = inSubquery || node instanceof Query.Read;
        return node.children().stream().anyMatch(child -> readsTarget(child, inside));
    }
}
