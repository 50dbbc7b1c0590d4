package dev.cleave.sql;

import java.util.List;
import java.util.function.Consumer;

/** A node of the tree. Parentheses that only group lie outside its span, and inside that of its parent. */
public interface Syntax {
    /**
     * How deeply a statement may nest. A call or a subquery counts twice. A chain of one operator, or of one set
     * operation, is a single level.
     */
    int MAX_DEPTH = 400;

    Span span();

    /** The nodes directly below this one, in the order of the text. */
    List<Syntax> children();

    /** Visits this node and all below it, parents first. */
    default void walk(Consumer<Syntax> visitor) {
        visitor.accept(this);
        for (Syntax child : children()) {
            child.walk(visitor);
        }
    }
}
