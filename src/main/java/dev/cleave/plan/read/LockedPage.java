package dev.cleave.plan.read;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.read.Candidates.Row;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plans a SELECT with a LIMIT that locks its rows, so that it locks no more than it returns. The nodes run it one after
 * another, each for the rows that are still missing. Without ORDER BY that is a plain {@link Plan.Limit}, unless it wants
 * one row or skips locked ones: then no moment can show, and the later nodes need not be troubled.
 *
 * <p>With ORDER BY, a read without locks first lists {@link Candidates}. The statement is then run for those in their
 * order, a stretch on one node at a time, as PostgreSQL locks the rows that come out of its sort. One that is skipped, or
 * no longer matches once it is free, gives way to the next.
 */
final class LockedPage {
    private static final int MAX_STRETCH = 100;
    private static final int SPARE = 32;
    /** Listing the rows again would test a volatile condition again. */
    private static final int SPARE_IF_VOLATILE = 1024;

    private final Analysis analysis;
    private final Bindings bindings;
    private final Scan anchor;
    private final Page page;
    private final Block block;
    private final Query.Select select;
    private final List<String> nodes;
    private final Attempts attempts = new Attempts();

    /** So many more candidates are read than rows are wanted, as others may hold some. It doubles when they run out. */
    private long spare;
    /** The row with which the page became full. WITH TIES goes on with those of its rank. */
    private @Nullable Row last;

    LockedPage(Analysis analysis, Bindings bindings, Scan anchor, Page page) {
        this.analysis = analysis;
        this.bindings = bindings;
        this.anchor = anchor;
        this.page = page;
        this.block = requireNonNull(analysis.block);
        this.select = requireNonNull(block.select);
        this.nodes = anchor.nodes(analysis.context.cluster(), bindings);
    }

    /** @param atOnce the plan in which every node is given the whole page */
    Plan plan(Supplier<Plan> atOnce) {
        boolean locks = analysis.references.stream().anyMatch(table -> table.locked);
        boolean ordered = select.tail().orderBy().isPresent();
        boolean locksItself = select.tail().locking().isPresent();
        if (!locks || !page.isLimited() || page.count() == 0 || nodes.size() == 1) {
            return atOnce.get();
        } else if (block.sortedInput && !(ordered && locksItself)) {
            throw SqlError.refusal(
                    "cannot lock just the first rows of a subquery or view that is sorted on several nodes",
                    "Put ORDER BY, LIMIT and FOR UPDATE in the same SELECT.");
        } else if (!ordered) {
            boolean anyMoment = page.end() == 1 || select.tail().skipsLocked();
            return anyMoment ? skipOffset(inTurn(0, page.end())) : atOnce.get();
        } else if (!locksItself) {
            // PostgreSQL too locks all rows of a subquery before it sorts them.
            return atOnce.get();
        }
        return Candidates.of(analysis, bindings, anchor, candidates -> {
            spare = candidates.haveVolatileConditions() ? SPARE_IF_VOLATILE : SPARE;
            return skipOffset(inOrder(candidates, page.end()));
        });
    }

    private Plan skipOffset(Plan rows) {
        return page.offset() == 0 ? rows : new Plan.Limit(rows, page.offset(), Long.MAX_VALUE);
    }

    private Plan inTurn(int node, long missing) {
        return run(
                nodes.get(node),
                limitedTo(missing).apply(),
                got -> got == missing || node + 1 == nodes.size() ? null : inTurn(node + 1, missing - got));
    }

    private Plan inOrder(Candidates candidates, long missing) {
        long wanted = Math.min(missing, Integer.MAX_VALUE) + attempts.size() + spare;
        return candidates.first(wanted, all -> {
            Row full = last;
            if (full != null) {
                last = all.stream()
                        .filter(row -> row.candidate().equals(full.candidate()))
                        .findFirst()
                        .orElseThrow(Attempts::reordered);
            }
            Plan next =
                    next(candidates, attempts.untried(all, select.tail().skipsLocked()), all.size() >= wanted, missing);
            // Even without a row to lock, a node has to check the client's rights and describe the result.
            return next != null ? next : run(nodes.get(0), limitedTo(0).apply(), got -> null);
        });
    }

    private @Nullable Plan next(Candidates candidates, List<Row> fresh, boolean more, long missing) {
        if (missing == 0 && !page.withTies()) {
            return null;
        } else if (fresh.isEmpty()) {
            spare *= 2;
            return more ? inOrder(candidates, missing) : null;
        }
        Row first = fresh.get(0);
        String node = first.candidate().node();
        if (last != null && first.rank() > last.rank()) {
            // PostgreSQL locks the row that shows it that the ties have ended.
            Splice one = limitedTo(1);
            candidates.restrict(one, List.of(first));
            return run(node, "SELECT * FROM (" + one.apply() + ") AS beyond OFFSET 1", got -> null);
        }
        List<Row> stretch = stretch(fresh, candidates.haveKeys() ? MAX_STRETCH : 1, missing);
        attempts.begin(stretch);
        Splice sql = limitedTo(page.withTies() ? Long.MAX_VALUE : missing);
        candidates.restrict(sql, stretch);
        return run(node, sql.apply(), got -> {
            long left = Math.max(0, missing - got);
            if (left == 0 && last == null) {
                last = stretch.get(stretch.size() - 1);
            }
            // A row without a key is another candidate once the client that it waited for has updated it.
            boolean mayHaveMoved = !candidates.haveKeys()
                    && attempts.fallsShort(first.candidate(), got)
                    && !select.tail().skipsLocked();
            return mayHaveMoved && (left > 0 || page.withTies())
                    ? inOrder(candidates, left)
                    : next(candidates, fresh.subList(stretch.size(), fresh.size()), more, left);
        });
    }

    /** The next rows that lie on one node. WITH TIES sets no LIMIT on them, so each must be sure to be wanted. */
    private List<Row> stretch(List<Row> fresh, int most, long missing) {
        Row first = fresh.get(0);
        return fresh.stream()
                .limit(page.withTies() && missing > 1 ? Math.min(most, missing) : most)
                .takeWhile(
                        row -> row.candidate().node().equals(first.candidate().node())
                                && (missing > 1 || row.rank() == first.rank()))
                .toList();
    }

    private Splice limitedTo(long count) {
        Splice sql = analysis.edit(bindings);
        new Page(0, count, false).widen(select.tail(), sql);
        return sql;
    }

    private Plan run(String node, String sql, LongFunction<@Nullable Plan> rest) {
        return analysis.divide(anchor, bindings, sql, tasks -> new Plan.Chain(tasks.get(nodes.indexOf(node)), rest));
    }
}
