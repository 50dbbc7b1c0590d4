package dev.cleave.sql;

import dev.cleave.sql.Expr.Literal;
import dev.cleave.sql.Query.Lock;
import dev.cleave.sql.Query.Tail;
import java.util.ArrayList;
import java.util.List;

/** ORDER BY, then LIMIT, OFFSET and locking in any order. */
final class Tails {
    private Tails() {}

    static Tail none(Tokens in) {
        Span here = Span.at(in.end());
        Clause<Expr> absent = new Clause<>(here, List.of());
        return new Tail(here, new Clause<>(here, List.of()), absent, false, absent, new Clause<>(here, List.of()));
    }

    static Tail tail(Tokens in) {
        int start = in.start();
        int mark = in.mark();
        Clause<Query.SortItem> orderBy = Calls.orderBy(in);
        Clause<Expr> limit = in.absent();
        Clause<Expr> offset = limit;
        Clause<Lock> locking = null;
        boolean withTies = false;
        while (true) {
            int clauseStart = in.start();
            if (!limit.isPresent() && in.accept("limit")) {
                limit = clause(in, clauseStart, limitCount(in));
            } else if (!limit.isPresent() && in.accept("fetch")) {
                Expr count = fetchCount(in);
                withTies = in.accept("with", "ties");
                in.require(withTies || in.accept("only"));
                limit = clause(in, clauseStart, count);
            } else if (!offset.isPresent() && in.accept("offset")) {
                Expr count = Expressions.expression(in);
                in.acceptAny("row", "rows");
                offset = clause(in, clauseStart, count);
            } else if (locking == null && in.at("for")) {
                locking = locking(in);
            } else {
                Span span = in.mark() == mark ? limit.span() : in.spanFrom(start);
                return new Tail(span, orderBy, limit, withTies, offset, locking == null ? in.absent() : locking);
            }
        }
    }

    private static Clause<Expr> clause(Tokens in, int start, Expr count) {
        return new Clause<>(in.spanFrom(start), List.of(count));
    }

    private static Expr limitCount(Tokens in) {
        int start = in.start();
        return in.accept("all") ? new Literal(in.spanFrom(start), Literal.Kind.NULL, "") : Expressions.expression(in);
    }

    private static Expr fetchCount(Tokens in) {
        in.require(in.acceptAny("first", "next"));
        boolean implied = (in.at("row") || in.at("rows"))
                && (in.peek(1).is("only") || in.peek(1).is("with"));
        Expr count = implied ? new Literal(Span.at(in.end()), Literal.Kind.INTEGER, "1") : Expressions.expression(in);
        in.require(in.acceptAny("row", "rows"));
        return count;
    }

    private static Clause<Lock> locking(Tokens in) {
        if (in.accept("for", "read", "only")) {
            return in.absent();
        }
        int start = in.start();
        List<Lock> locks = new ArrayList<>();
        while (in.at("for")) {
            locks.add(lock(in));
        }
        return new Clause<>(in.spanFrom(start), List.copyOf(locks));
    }

    private static Lock lock(Tokens in) {
        int start = in.start();
        Lock.Strength strength = strength(in);
        List<Name> tables = in.accept("of") ? in.list(Tokens::name) : List.of();
        Lock.Waiting waiting = in.accept("nowait")
                ? Lock.Waiting.NOWAIT
                : in.accept("skip", "locked") ? Lock.Waiting.SKIP_LOCKED : Lock.Waiting.WAIT;
        return new Lock(in.spanFrom(start), strength, tables, waiting);
    }

    private static Lock.Strength strength(Tokens in) {
        if (in.accept("for", "update")) {
            return Lock.Strength.UPDATE;
        } else if (in.accept("for", "share")) {
            return Lock.Strength.SHARE;
        } else if (in.accept("for", "key", "share")) {
            return Lock.Strength.KEY_SHARE;
        }
        in.require(in.accept("for", "no", "key", "update"));
        return Lock.Strength.NO_KEY_UPDATE;
    }
}
