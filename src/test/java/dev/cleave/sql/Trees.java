package dev.cleave.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** Shorthands for the parser's tests. */
final class Trees {
    private Trees() {}

    static Statement statement(String sql) {
        List<Statement> statements = Statements.parse(sql, true);
        assertThat(statements).as(sql).hasSize(1);
        return statements.get(0);
    }

    static Query query(String sql) {
        return ((Statement.Dml) statement(sql)).tree();
    }

    /** Children lie inside their parent and in order, and each expression's text reads as that kind of expression. */
    static void assertSpansNest(Syntax tree, String text) {
        tree.walk(node -> {
            int position = node.span().start();
            for (Syntax child : node.children()) {
                if (child.span().start() < position || !node.span().contains(child.span())) {
                    throw new AssertionError("misplaced " + child + " in " + text);
                }
                position = child.span().end();
            }
            if (node instanceof Expr.Operator || node instanceof Expr.Cast || node instanceof Expr.Call) {
                Expr alone = Statements.parseExpression(node.span().of(text), true);
                if (!node.getClass().isInstance(alone)) {
                    throw new AssertionError(node.span().of(text) + " is not whole in " + text);
                }
            }
        });
    }
}
