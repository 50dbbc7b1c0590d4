package dev.cleave.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Flattens the components of a record into its list of children. */
final class Children {
    private Children() {}

    /** Each part is a node, a list of nodes, a clause, a tail or null. */
    static List<Syntax> of(@Nullable Object... parts) {
        List<Syntax> children = new ArrayList<>();
        for (Object part : parts) {
            if (part instanceof Syntax node) {
                children.add(node);
            } else if (part instanceof Clause<?> clause) {
                children.addAll(clause.items());
            } else if (part instanceof Query.Tail tail) {
                children.addAll(tail.children());
            } else if (part instanceof List<?> nodes) {
                nodes.forEach(node -> children.add((Syntax) node));
            }
        }
        return children;
    }
}
