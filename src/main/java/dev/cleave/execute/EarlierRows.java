package dev.cleave.execute;

import static dev.cleave.sql.Quote.identifier;
import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Column;
import dev.cleave.model.Relation;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Syntax;
import dev.cleave.sql.Write;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * SQL by which a write asks what the row at hand was under a kept snapshot.
 *
 * @param keeper the cursor that has the snapshot
 * @param readable the columns of the target, system columns too, that the client may read
 */
record EarlierRows(String keeper, Write write, Relation table, Set<String> readable) {
    private static final Set<String> SYSTEM_COLUMNS = Set.of("tableoid", "ctid", "xmin", "xmax", "cmin", "cmax");

    /** A query for {@link #readable}. */
    static String readableColumns(Relation table) {
        return """
                SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = CAST(%s AS pg_catalog.regclass) \
                AND pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')""".formatted(literal(nameOf(table)));
    }

    /** True only of a row that the snapshot had as it is now, or that PostgreSQL tests again after it has passed. */
    String isUnchanged() {
        return hasVersions() ? hasSameVersion() : hasSameValues();
    }

    /** Whether {@link #satisfied} can be asked. The earlier version has no system columns, and no schema in its name. */
    boolean canRecall() {
        return hasVersions()
                && !table.primaryKey().isEmpty()
                && !mentions(column -> column.names().size() > 2 || SYSTEM_COLUMNS.contains(nameOf(column)));
    }

    /** Whether the snapshot had the row, and the condition held of it then. Other tables' rows stay those at hand. */
    String satisfied(String condition) {
        String key = table.primaryKey().stream()
                .map(column -> "%s, pg_catalog.format('%%L', %s)"
                        .formatted(literal(" AND " + identifier(column) + " = "), own(column)))
                .collect(joining(", "));
        String query = "pg_catalog.concat(%s, %s, %s, %s, ''')', %s)"
                .formatted(
                        literal("SELECT * FROM " + source() + " WHERE cleave.became(tableoid, ctid, "),
                        own("tableoid"),
                        literal(", '"),
                        own("ctid"),
                        key);
        return "EXISTS (SELECT FROM %s AS %s WHERE %s)".formatted(rows(query, nameOf(table)), alias(), condition);
    }

    /**
     * Only a row that is no older than the oldest transaction then open is looked up. That settles subtransactions and
     * frozen rows too. The WHEN of a MERGE may name system columns only in a subquery.
     */
    private String hasSameVersion() {
        String oldest = rows(
                literal("SELECT pg_catalog.xid(pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()))"),
                "pg_catalog.xid");
        String query = "pg_catalog.concat(%s, %s, ''' AND tableoid = ', %s)"
                .formatted(literal("SELECT true FROM " + source() + " WHERE ctid = '"), own("ctid"), own("tableoid"));
        return """
                CASE WHEN pg_catalog.age(%1$s) > (SELECT pg_catalog.age(oldest) FROM %2$s AS oldest) THEN true \
                WHEN %1$s = pg_catalog.xid(pg_catalog.pg_current_xact_id_if_assigned()) THEN true \
                ELSE EXISTS (SELECT FROM %3$s) OR %4$s END""".formatted(own("xmin"), oldest, rows(query, "boolean"), isRechecked());
    }

    /** A version that the write's own snapshot lacks is the successor of one that has passed. */
    private String isRechecked() {
        return "NOT EXISTS (SELECT FROM %s AS \"cleave.seen\" WHERE ctid = %s AND tableoid = %s OFFSET 0)"
                .formatted(source(), own("ctid"), own("tableoid"));
    }

    /** All rows are compared, once, in the columns of the primary key and those that the write names. */
    private String hasSameValues() {
        if (readable.isEmpty()) {
            throw SqlError.refusal(
                    "a write that reads rows of other nodes first needs the SELECT privilege on a column of \""
                            + table.name() + "\"",
                    "Grant it, or use REPEATABLE READ.");
        }
        List<String> columns = table.columns().stream()
                .map(Column::name)
                .filter(readable::contains)
                .filter(name -> table.primaryKey().contains(name)
                        || mentions(column -> nameOf(column).equals(name)
                                || nameOf(column).equals(write.target().exposedName())))
                .filter(name -> !wouldAddPolicies())
                .map(this::own)
                .toList();
        String values = "pg_catalog.concat(ROW(%s)) COLLATE pg_catalog.\"C\"".formatted(String.join(", ", columns));
        String all = "SELECT %s FROM %s AS %s".formatted(values, source(), alias());
        return "%s NOT IN (%s EXCEPT ALL SELECT * FROM %s)"
                .formatted(values, all, rows(literal(all), "pg_catalog.text"));
    }

    private boolean hasVersions() {
        return readable.containsAll(SYSTEM_COLUMNS) && !wouldAddPolicies();
    }

    /** The policies for SELECT hold for a write only if it reads a column of its target. */
    private boolean wouldAddPolicies() {
        return table.rowSecurity() && !readsTarget(write, false);
    }

    private boolean readsTarget(Syntax node, boolean inSubquery) {
        if (node instanceof Expr.Column column) {
            return column.names().contains(write.target().exposedName())
                    || (!inSubquery && column.names().size() == 1 && table.column(nameOf(column)) != null);
        }
        boolean inside = inSubquery || node instanceof Query.Read;
        return node.children().stream().anyMatch(child -> readsTarget(child, inside));
    }

    private boolean mentions(Predicate<Expr.Column> test) {
        return StepQuery.any(write, node -> node instanceof Expr.Column column && test.test(column));
    }

    private String rows(String query, String type) {
        return "cleave.kept_rows(%s, %s, CAST(NULL AS %s))".formatted(literal(keeper), query, type);
    }

    private String source() {
        return (write.target().only() ? "ONLY " : "") + nameOf(table);
    }

    private String own(String column) {
        return alias() + "." + identifier(column);
    }

    private String alias() {
        return identifier(write.target().exposedName());
    }

    private static String nameOf(Expr.Column column) {
        return column.names().isEmpty() ? "" : column.names().get(column.names().size() - 1);
    }

    private static String nameOf(Relation table) {
        return Quote.qualified(table.schema(), table.name());
    }
}
