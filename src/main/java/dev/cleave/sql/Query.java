package dev.cleave.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A read or a {@link Write}: a whole statement, a subquery or the body of a WITH query. The span includes its WITH. */
public sealed interface Query extends Syntax permits Query.Read, Write {
    @Nullable
    With with();

    sealed interface Read extends Query {
        Tail tail();
    }

    /**
     * {@code TABLE t} is a Select too. Its one item is a star with an empty span, and its FROM clause spans it all.
     *
     * @param distinct has items for DISTINCT ON
     * @param items the span has no keyword
     */
    record Select(
            Span span,
            @Nullable With with,
            Clause<Expr> distinct,
            Clause<Item> items,
            Clause<From> from,
            Clause<Expr> where,
            Clause<Expr> groupBy,
            Clause<Expr> having,
            Clause<Window> windows,
            Tail tail)
            implements Read {
        @Override
        public List<Syntax> children() {
            return Children.of(with, distinct, items, from, where, groupBy, having, windows, tail);
        }
    }

    record Values(Span span, @Nullable With with, List<Expr.Row> rows, Tail tail) implements Read {
        @Override
        public List<Syntax> children() {
            return Children.of(with, rows, tail);
        }
    }

    /** Two or more operands joined by the same operation, which associates to the left. */
    record SetOperation(Span span, @Nullable With with, Kind kind, boolean all, List<Query> operands, Tail tail)
            implements Read {
        public enum Kind {
            UNION,
            INTERSECT,
            EXCEPT
        }

        @Override
        public List<Syntax> children() {
            return Children.of(with, operands, tail);
        }
    }

    /**
     * A query in parentheses with a WITH before them or a tail after them. PostgreSQL reads those as if they stood
     * inside: in {@code (SELECT a FROM t) ORDER BY b}, b is a column of t.
     */
    record Parenthesized(Span span, @Nullable With with, Query inner, Tail tail) implements Read {
        @Override
        public List<Syntax> children() {
            return Children.of(with, inner, tail);
        }
    }

    record With(Span span, boolean recursive, List<Cte> queries) implements Syntax {
        @Override
        public List<Syntax> children() {
            return List.copyOf(queries);
        }
    }

    /** One query of a WITH. SEARCH and CYCLE may add columns to it. */
    record Cte(Span span, String name, List<String> columns, Query query, List<String> addedColumns) implements Syntax {
        @Override
        public List<Syntax> children() {
            return List.of(query);
        }
    }

    /** An item of a select list or of RETURNING. */
    record Item(Span span, Expr value, @Nullable String alias) implements Syntax {
        @Override
        public List<Syntax> children() {
            return List.of(value);
        }
    }

    /**
     * An item of ORDER BY.
     *
     * @param nullsFirst as written, or as the direction implies
     * @param using the operator of {@code USING <}, which leaves the direction unknown
     */
    record SortItem(
            Span span,
            Expr value,
            boolean descending,
            boolean nullsFirst,
            @Nullable String using) implements Syntax {
        @Override
        public List<Syntax> children() {
            return List.of(value);
        }
    }

    /**
     * What follows OVER, or a definition in a WINDOW clause.
     *
     * @param name what a WINDOW clause calls it
     * @param base the named window that it is or extends
     */
    record Window(
            Span span,
            @Nullable String name,
            @Nullable String base,
            List<Expr> partitionBy,
            List<SortItem> orderBy,
            List<Expr> frameOffsets)
            implements Syntax {
        @Override
        public List<Syntax> children() {
            return Children.of(partitionBy, orderBy, frameOffsets);
        }
    }

    /**
     * One FOR UPDATE or the like.
     *
     * @param tables the names after OF
     */
    record Lock(Span span, Strength strength, List<Name> tables, Waiting waiting) implements Syntax {
        public enum Strength {
            KEY_SHARE,
            SHARE,
            NO_KEY_UPDATE,
            UPDATE
        }

        public enum Waiting {
            WAIT,
            NOWAIT,
            SKIP_LOCKED
        }

        public boolean covers(String table) {
            return tables.isEmpty()
                    || tables.stream().anyMatch(name -> name.last().equals(table));
        }

        /** Its text without OF. */
        public String ofAllTables() {
            return ("FOR " + strength + (waiting == Waiting.WAIT ? "" : " " + waiting)).replace('_', ' ');
        }

        @Override
        public List<Syntax> children() {
            return List.of();
        }
    }

    /**
     * The clauses that may end any read.
     *
     * @param limit LIMIT or FETCH FIRST. LIMIT ALL has a NULL literal, and FETCH FIRST ROW a 1 with an empty span.
     * @param locking FOR UPDATE and its kin
     */
    record Tail(
            Span span,
            Clause<SortItem> orderBy,
            Clause<Expr> limit,
            boolean withTies,
            Clause<Expr> offset,
            Clause<Lock> locking) {
        /** Whether it locks rows, and waits for none. */
        public boolean skipsLocked() {
            return locking.isPresent()
                    && locking.items().stream().allMatch(lock -> lock.waiting() == Lock.Waiting.SKIP_LOCKED);
        }

        List<Syntax> children() {
            if (span.isEmpty()) {
                return List.of();
            }
            List<Syntax> children = new ArrayList<>(Children.of(orderBy, limit, offset));
            children.sort(Comparator.comparingInt(child -> child.span().start()));
            return children;
        }
    }
}
