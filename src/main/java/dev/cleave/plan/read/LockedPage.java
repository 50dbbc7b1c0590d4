package dev.cleave.plan.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.read.Candidates.Candidate;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plans a SELECT with a LIMIT that locks its rows, so that it locks no more than it returns. The nodes run it one after
 * another, each for the rows that are still missing.
 *
 * <p>With ORDER BY, a read without locks first lists {@link Candidates}. The statement is then run for those in their
 * order, a stretch on one node at a time, as PostgreSQL locks the rows that come out of its sort. One that is skipped, or
 * no longer matches once it is free, gives way to the next.
 */
final class LockedPage {
    private static final int MAX_STRETCH = 100;

    private final Analysis analysis;
    private final Bindings bindings;
    private final Scan anchor;
    private final Page page;
    private final Query.Select select;
    private final List<String> nodes;
    private final Set<Candidate> tried = new HashSet<>();

    /** So many more candidates are read than rows are wanted, as others may hold some. It doubles when they run out. */
    private long spare = 32;

    LockedPage(Analysis analysis, Bindings bindings, Scan anchor, Page page) {
        this.analysis = analysis;
        this.bindings = bindings;
        this.anchor = anchor;
        this.page = page;
        this.select = requireNonNull(requireNonNull(analysis.block).select);
        this.nodes = anchor.nodes(analysis.context.cluster(), bindings);
    }

    /** @param atOnce the plan in which every node may lock a whole page */
    Plan plan(Supplier<Plan> atOnce) {
        boolean locks = analysis.references.stream().anyMatch(table -> table.locked);
        if (!locks || !page.isLimited() || page.count() == 0 || page.withTies() || nodes.size() == 1) {
            return atOnce.get();
        } else if (!select.tail().orderBy().isPresent()) {
            return skipOffset(inTurn(0, page.end()));
        }
        Candidates candidates = Candidates.of(analysis, bindings, anchor);
        return candidates == null
                ? atOnce.get()
                : candidates.ifReadable(() -> skipOffset(inOrder(candidates, page.end())), atOnce);
    }

    private Plan skipOffset(Plan rows) {
        return page.offset() == 0 ? rows : page.cut(rows);
    }

    private Plan inTurn(int node, long missing) {
        return lock(
                nodes.get(node),
                List.of(),
                missing,
                got -> got == missing || node + 1 == nodes.size() ? null : inTurn(node + 1, missing - got));
    }

    private Plan inOrder(Candidates candidates, long missing) {
        long wanted = Math.min(missing, Integer.MAX_VALUE) + tried.size() + spare;
        return candidates.first(wanted, all -> {
            List<Candidate> fresh =
                    all.stream().distinct().filter(row -> !tried.contains(row)).toList();
            boolean more = all.size() == wanted;
            // Even without a row to lock, a node has to check the client's rights and describe the result.
            return fresh.isEmpty() && !more
                    ? lock(nodes.get(0), List.of(), 0, got -> null)
                    : requireNonNull(next(candidates, fresh, more, missing));
        });
    }

    private @Nullable Plan next(Candidates candidates, List<Candidate> fresh, boolean more, long missing) {
        if (missing == 0 || fresh.isEmpty()) {
            spare *= 2;
            return missing > 0 && more ? inOrder(candidates, missing) : null;
        }
        String node = fresh.get(0).node();
        List<Candidate> stretch = fresh.stream()
                .limit(candidates.haveKeys() ? MAX_STRETCH : 1)
                .takeWhile(row -> row.node().equals(node))
                .toList();
        tried.addAll(stretch);
        // A row that is known only by its address has another once the client that it waited for has updated it.
        boolean mayHaveMoved = !candidates.haveKeys() && !skipsLocked();
        return lock(
                node,
                stretch,
                missing,
                got -> got == 0 && mayHaveMoved
                        ? inOrder(candidates, missing)
                        : next(candidates, fresh.subList(stretch.size(), fresh.size()), more, missing - got));
    }

    /** The client's statement on one node, for these rows if any are given. */
    private Plan lock(String node, List<Candidate> rows, long count, LongFunction<@Nullable Plan> rest) {
        Splice sql = analysis.edit(bindings);
        new Page(0, count, false).widen(select.tail(), sql);
        if (!rows.isEmpty()) {
            String among = rows.stream().map(Candidate::condition).collect(joining(" OR ", "(", ")"));
            Expr where = select.where().item();
            if (where == null) {
                sql.insert(select.from().span().end(), " WHERE " + among + " ");
            } else {
                sql.replace(select.where().span(), " WHERE " + among + " AND (" + sql.apply(where.span()) + ") ");
            }
        }
        return analysis.divide(
                anchor, bindings, sql.apply(), tasks -> new Plan.Chain(tasks.get(nodes.indexOf(node)), rest));
    }

    private boolean skipsLocked() {
        return select.tail().locking().span().of(analysis.statement.text).matches("(?is).*\\bskip\\s+locked");
    }
}
