package dev.cleave.plan.read;

import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Type;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Rewritten;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plans a SELECT that locks rows of tables which lie on different nodes. A read without locks lists the <i>matches</i>: the
 * primary keys of the rows that are joined. Each table's rows are then locked where they are, and the query is run for the
 * matches whose rows are all held. So it sees their latest versions and tests them again, as PostgreSQL does after a wait.
 *
 * <p>With a LIMIT this goes in rounds, each for as many matches as rows are still missing.
 */
public final class LockedJoin {
    private final Analysis analysis;
    private final Bindings bindings;
    private final Query.Select select;
    private final Splice text;
    private final List<LockedTable> tables;
    /** The columns of a match. */
    private final List<Field> columns;

    private final Set<List<String>> tried = new HashSet<>();
    private final Set<List<String>> held = new LinkedHashSet<>();
    private long missing;
    private boolean limited;
    private long spare = 32;

    private LockedJoin(Analysis analysis, Bindings bindings, Query.Select select, List<LockedTable> tables) {
        this.analysis = analysis;
        this.bindings = bindings;
        this.select = select;
        this.text = analysis.edit(bindings);
        this.tables = tables;
        this.columns = tables.stream().flatMap(table -> table.key().stream()).toList();
    }

    /** Null if the locked rows are on the nodes of one anchor, or are not those of tables with primary keys. */
    public static @Nullable Plan plan(Analysis analysis, Query tree, Bindings bindings) {
        Block block = analysis.block;
        List<Reference> locked =
                analysis.references.stream().filter(table -> table.locked).toList();
        if (!(tree instanceof Query.Select select) || block == null || lieTogether(locked, block)) {
            return null;
        }
        List<LockedTable> tables = Mark.tablesIn(analysis, select.from().items()).stream()
                .map(table -> LockedTable.of(table, select.tail(), analysis.context))
                .filter(table -> !table.locks().isEmpty())
                .toList();
        boolean fits = tables.size() == locked.size()
                && tables.stream().allMatch(table -> isFoundByKey(table, analysis))
                && !select.tail().withTies()
                && !(block.sortedInput && !select.tail().orderBy().isPresent());
        return fits ? new LockedJoin(analysis, bindings, select, tables).plan() : null;
    }

    private static boolean lieTogether(List<Reference> locked, Block block) {
        return locked.stream().allMatch(table -> table.scans.isEmpty())
                || block.inputDrivers.stream()
                        .anyMatch(anchor -> locked.stream()
                                .allMatch(table -> table.scans.stream()
                                        .anyMatch(scan -> scan.followed().contains(anchor))));
    }

    private static boolean isFoundByKey(LockedTable locked, Analysis analysis) {
        Reference table = locked.table();
        return table.view == null
                && !table.nullable
                && !table.syntax.sample().isPresent()
                && !locked.key().isEmpty()
                && locked.key().stream()
                        .map(field -> analysis.context
                                .schema()
                                .type(analysis.context.schema().baseTypeOf(field.type())))
                        .allMatch(type -> type != null && type.kind() != Type.Kind.ARRAY);
    }

    private Plan plan() {
        Volatility volatility = new Volatility(analysis);
        volatility.refuseInSources();
        volatility.refuseInConditions();
        return Mark.ifReadable(
                columns.stream().map(field -> Mark.of(field, analysis.context)).toList(),
                () -> Page.of(select, analysis, bindings, Cluster.HOME, page -> {
                    limited = page.isLimited();
                    missing = page.count() == 0 ? 0 : page.end();
                    return list(page);
                }),
                () -> {
                    throw SqlError.refusal(
                            "cannot lock rows of tables on different nodes without reading their primary keys",
                            "Grant SELECT on those columns, or name one table in FOR UPDATE OF.");
                });
    }

    private Plan list(Page page) {
        long wanted = limited ? Math.min(missing, Integer.MAX_VALUE) + tried.size() + spare : Long.MAX_VALUE;
        String sql = matchesSql(new Restriction(select, "true")) + (limited ? orderBy() + " LIMIT " + wanted : "");
        return read(sql, columns.size(), all -> {
            List<List<String>> fresh =
                    all.stream().filter(match -> !tried.contains(match)).toList();
            return round(page, fresh, all.size() == wanted);
        });
    }

    /** Even without a match each table is asked, so that the client's right to lock it is checked. */
    private Plan round(Page page, List<List<String>> fresh, boolean more) {
        List<List<String>> next = fresh.subList(0, (int) Math.min(missing, fresh.size()));
        Set<List<String>> matches = new LinkedHashSet<>(next);
        tried.addAll(matches);
        return lock(0, 0, List.copyOf(matches), locked -> {
            // A row that has gone may be there under another primary key.
            boolean mayHaveMoved =
                    locked.size() < matches.size() && !select.tail().skipsLocked();
            Supplier<Plan> goOn = () -> {
                List<List<String>> rest =
                        fresh.stream().filter(match -> !tried.contains(match)).toList();
                if (missing <= 0 || (rest.isEmpty() && !more && !mayHaveMoved)) {
                    return finish(page);
                } else if (rest.isEmpty() && more) {
                    spare *= 2;
                }
                return rest.isEmpty() || mayHaveMoved ? list(page) : round(page, rest, more);
            };
            if (!limited || locked.isEmpty()) {
                held.addAll(locked);
                return goOn.get();
            }
            return read(matchesSql(among(locked)) + " LIMIT " + missing, columns.size(), passed -> {
                held.addAll(locked);
                missing -= passed.size();
                return goOn.get();
            });
        });
    }

    /** Takes the tables in the order of FROM, as PostgreSQL does, and drops the matches of which a row is not to be had. */
    private Plan lock(int index, int firstColumn, List<List<String>> matches, Function<List<List<String>>, Plan> then) {
        if (index == tables.size()) {
            return then.apply(matches);
        }
        LockedTable table = tables.get(index);
        int end = firstColumn + table.key().size();
        List<List<String>> keys = matches.stream()
                .map(match -> match.subList(firstColumn, end))
                .distinct()
                .toList();
        return read(table.lockSql(keys, text), table.key().size(), rows -> {
            Set<List<String>> got = new HashSet<>(rows);
            return lock(
                    index + 1,
                    end,
                    matches.stream()
                            .filter(match -> got.contains(match.subList(firstColumn, end)))
                            .toList(),
                    then);
        });
    }

    private Plan finish(Page page) {
        Splice sql =
                among(held).addTo(text.copy()).replace(select.tail().locking().span(), " ");
        // A computed LIMIT or OFFSET has been evaluated, and might not give the same again.
        Expr limit = select.tail().limit().item();
        Expr offset = select.tail().offset().item();
        if (limit != null && !(limit instanceof Expr.Literal) && limited) {
            sql.replace(limit.span(), " " + page.count() + " ");
        }
        if (offset != null) {
            sql.replace(offset.span(), " " + page.offset() + " ");
        }
        return Rewritten.of(sql.apply(), analysis.context, bindings).plan();
    }

    private Restriction among(Collection<List<String>> matches) {
        return new Restriction(select, LockedTable.among(columns, matches));
    }

    private String matchesSql(Restriction restriction) {
        Query.With with = select.with();
        return "%s SELECT %s %s%s"
                .formatted(
                        with == null ? "" : text.apply(with.span()),
                        LockedTable.asText(columns),
                        text.apply(select.from().span()),
                        restriction.where(text));
    }

    private String orderBy() {
        String keys = SortKeys.of(analysis, bindings).stream()
                .filter(key -> !(key.syntax() instanceof Expr.Literal))
                .map(key -> key.sql() + Sorting.direction(key.item()))
                .collect(joining(", "));
        return keys.isEmpty() ? "" : " ORDER BY " + keys;
    }

    private Plan read(String sql, int width, Function<List<List<String>>, Plan> then) {
        Bindings given =
                bindings.returning(Collections.nCopies(width, new Bindings.ResultColumn("cleave.key", Mark.TEXT, -1)));
        return new Plan.Evaluate(
                Rewritten.of(sql, analysis.context, given).plan(),
                rows -> then.apply(rows.stream()
                        .map(row -> row.stream().map(Objects::requireNonNull).toList())
                        .toList()));
    }
}
