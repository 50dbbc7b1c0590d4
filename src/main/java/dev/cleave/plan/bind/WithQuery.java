package dev.cleave.plan.bind;

import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.read.StandIns;
import dev.cleave.sql.From;
import dev.cleave.sql.Query;
import dev.cleave.sql.Write;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A query that WITH names. It is bound when it is first used, since PostgreSQL does not run one that is never used. If
 * it has one use, it is as good as a subquery there. If it has more, only what holds for all of them restricts it.
 */
public final class WithQuery {
    public final Query.Cte syntax;

    private final boolean shared;
    private final boolean recursive;
    private final Supplier<Piece> binding;
    private @Nullable Piece piece;
    private @Nullable Scan anchor;
    /** Whether it reads only rows that every node has been sent, and all nodes make the same of them. */
    private boolean constant;
    /** As they are for an only mention. */
    private @Nullable Rows rows;

    private WithQuery(Query.Cte syntax, boolean shared, boolean recursive, Supplier<Piece> binding) {
        this.recursive = recursive;
        this.syntax = syntax;
        this.shared = shared;
        this.binding = binding;
    }

    /** The frame in which the rest of a query sees the queries of its WITH. */
    static Frame declare(Query owner, Frame outer, Binder binder) {
        Query.With with = owner.with();
        if (with == null) {
            return outer;
        }
        Map<String, Integer> mentions = new HashMap<>();
        owner.walk(node -> {
            if (node instanceof From.Table table && table.name().schema() == null) {
                mentions.merge(table.name().last(), 1, Integer::sum);
            }
        });
        Map<String, WithQuery> all = new LinkedHashMap<>();
        Frame earlier = outer;
        Frame whole = outer.withQueries(all);
        for (Query.Cte cte : with.queries()) {
            Frame visible = with.recursive() ? whole : earlier;
            boolean shared = mentions.getOrDefault(cte.name(), 0) > 1 || cte.query() instanceof Write;
            WithQuery query = new WithQuery(
                    cte, shared, with.recursive(), () -> binder.pieces.bind(cte.query(), Piece.Role.TABLE, visible));
            all.put(cte.name(), query);
            earlier = earlier.withQueries(Map.of(cte.name(), query));
        }
        all.values().stream()
                .filter(query -> query.syntax.query() instanceof Write)
                .forEach(query -> query.rows(binder));
        return whole;
    }

    public boolean isConstant() {
        return constant;
    }

    /** The WITH queries that it names, once it is bound. */
    List<WithQuery> mentions() {
        return piece == null ? List.of() : piece.mentions().stream().distinct().toList();
    }

    /** Whether a query that mentions it can take it along: no other does, or it gives the same rows whenever it runs. */
    public boolean isAsGoodAsSubquery() {
        return (!shared || constant) && !recursive && piece != null && !piece.isCorrelated();
    }

    Rows rows(Binder binder) {
        if (rows == null) {
            // This is what a recursive query sees of itself.
            rows = Rows.UNKNOWN;
            piece = binding.get();
            constant = syntax.query() instanceof Query.Read
                    && !piece.tied()
                    && piece.scans().isEmpty()
                    && piece.mentions().stream().allMatch(other -> other.constant)
                    && binder.analysis.referencesIn(piece.extent()).stream().allMatch(table -> table.shipped != null);
            anchor = shared && !recursive && syntax.query() instanceof Query.Read ? StandIns.anchorOf(piece) : null;
            Rows bound = piece.rows().renamed(syntax.columns());
            List<Field> added =
                    syntax.addedColumns().stream().map(Field::opaque).toList();
            rows = new Rows(Rows.concat(bound.fields(), added), bound.open(), bound.drivers());
        }
        if (!shared) {
            return rows;
        }
        binder.analysis.skipPosition();
        Rows sealed = rows.sealed().mentionedAgain();
        if (anchor == null) {
            return sealed;
        }
        Rows mention = StandIns.ofMention(anchor, rows, sealed, binder.analysis);
        binder.orders.pass(rows, mention);
        return mention;
    }
}
