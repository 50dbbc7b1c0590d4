package dev.cleave.plan.bind;

import static java.util.stream.Collectors.joining;

import dev.cleave.sql.Expr;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Splice;
import java.util.IdentityHashMap;
import java.util.function.Predicate;

/** Tells which expressions of a statement are written alike, however they are spaced and their columns qualified. */
public final class Fingerprints {
    private final Analysis analysis;
    private final String text;
    private final IdentityHashMap<Field, Integer> numbers = new IdentityHashMap<>();

    public Fingerprints(Analysis analysis) {
        this(analysis, analysis.statement.text);
    }

    /** @param text of the statement or of one of its views */
    public Fingerprints(Analysis analysis, String text) {
        this.analysis = analysis;
        this.text = text;
    }

    public String of(Expr value) {
        return of(value, column -> true);
    }

    /** Of a subquery in this block. Its own tables are other ones in each copy, so their columns count as written. */
    public String of(Expr.Subquery subquery, Block block) {
        return of(subquery, block.columns::contains);
    }

    private String of(Expr value, Predicate<Expr.Column> resolved) {
        Splice form = new Splice(text);
        value.walk(node -> {
            if (node instanceof Expr.Column column
                    && resolved.test(column)
                    && analysis.valueOf(column).name() != null) {
                form.replace(column.span(), standIn(analysis.valueOf(column)));
            }
        });
        return ofText(form.apply(value.span()));
    }

    public String of(Field field) {
        return ofText(standIn(field));
    }

    /** No valid statement has {@code $0} in it. */
    private String standIn(Field field) {
        return " $0 " + numbers.computeIfAbsent(field, key -> numbers.size()) + " ";
    }

    /** Nor has one a zero character. */
    private String ofText(String sql) {
        return Lexer.tokens(sql, analysis.context.standardStrings()).stream()
                .map(token -> token.kind() + " " + token.value())
                .collect(joining("\0"));
    }
}
