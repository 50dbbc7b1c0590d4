package dev.cleave.plan.read;

import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;

/** One more condition for the WHERE of a SELECT. */
record Restriction(Query.Select select, String condition) {
    /** The whole clause, with the edits that its text has so far. */
    String where(Splice sql) {
        Expr own = select.where().item();
        return " WHERE " + condition + (own == null ? " " : " AND (" + sql.apply(own.span()) + ") ");
    }

    Splice addTo(Splice sql) {
        return sql.replace(select.where().span(), where(sql));
    }
}
