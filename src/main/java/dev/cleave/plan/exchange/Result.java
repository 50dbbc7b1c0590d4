package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.plan.bind.Field;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * What is computed first of a piece.
 *
 * @param sql a statement of its own
 * @param fields its columns, each with a name
 * @param reader makes the query that takes the piece's place, from an item of FROM that has the rows as {@link #column}s
 */
public record Result(Piece piece, String sql, List<Field> fields, UnaryOperator<String> reader) {
    static final String NAME = "p";

    /** All of the piece, or of an EXISTS one row. */
    static Result of(Piece piece, Splice text) {
        String query = text.apply(piece.query().span());
        boolean exists = piece.role() == Piece.Role.EXISTS;
        List<Field> fields =
                exists ? List.of(Field.opaque("found")) : piece.rows().fields();
        String list = IntStream.range(0, fields.size())
                .mapToObj(i -> NAME + "." + column(i) + " AS "
                        + Quote.identifier(requireNonNull(fields.get(i).name())))
                .collect(joining(", "));
        String borrowed = piece.borrowedSql(text);
        if (exists) {
            query = "SELECT true AS found FROM (" + query + ") AS q LIMIT 1";
        } else if (!borrowed.isEmpty() && startsWithWith(piece.query())) {
            query = "SELECT * FROM (" + query + ") AS q";
        }
        return new Result(piece, borrowed + query, fields, rows -> "SELECT " + list + " FROM " + rows);
    }

    /** A query can have only one WITH, whatever parentheses lie between. */
    private static boolean startsWithWith(Query query) {
        return query.with() != null || (query instanceof Query.Parenthesized outer && startsWithWith(outer.inner()));
    }

    public static String column(int index) {
        return "c" + (index + 1);
    }
}
