package dev.cleave.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the tables and views that a statement names, as opposed to the WITH queries that may hide them. */
public final class Relations {
    private final List<From.Table> found = new ArrayList<>();

    /** For each name, how many WITH queries of that name are in scope. */
    private final Map<String, Integer> hidden = new HashMap<>();

    private Relations() {}

    /** Each mention, in the order of the text. */
    public static List<From.Table> of(Syntax tree) {
        Relations relations = new Relations();
        relations.visit(tree);
        return relations.found;
    }

    /** False if one write in its WITH, or the main query alone, has all that it names besides the targets of inserts. */
    public static boolean areReadInSeveralParts(Query tree) {
        List<From.Table> read = of(tree);
        List<Write> inner = new ArrayList<>();
        tree.walk(node -> {
            if (node instanceof Write.Insert insert) {
                read.remove(insert.target());
            }
            if (node instanceof Write write && !write.span().equals(tree.span())) {
                inner.add(write);
            }
        });
        return read.stream()
                        .map(table -> inner.stream()
                                .filter(write -> write.span().contains(table.span()))
                                .findFirst())
                        .distinct()
                        .count()
                > 1;
    }

    private void visit(Syntax node) {
        if (node instanceof Query.With with) {
            enter(with);
            return;
        }
        if (node instanceof From.Table table && !isHidden(table.name())) {
            found.add(table);
        }
        for (Syntax child : node.children()) {
            if (node instanceof Write write
                    && child.span().equals(write.target().span())) {
                found.add(write.target()); // Never a WITH query, even if one has its name.
            } else {
                visit(child);
            }
        }
        if (node instanceof Query query && query.with() != null) {
            query.with().queries().forEach(cte -> count(cte, -1));
        }
    }

    private void enter(Query.With with) {
        if (with.recursive()) {
            with.queries().forEach(cte -> count(cte, 1));
        }
        for (Query.Cte cte : with.queries()) {
            visit(cte.query());
            if (!with.recursive()) {
                count(cte, 1);
            }
        }
    }

    private void count(Query.Cte cte, int change) {
        hidden.merge(cte.name(), change, Integer::sum);
    }

    private boolean isHidden(Name name) {
        return name.schema() == null && hidden.getOrDefault(name.last(), 0) > 0;
    }
}
