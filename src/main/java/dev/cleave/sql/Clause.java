package dev.cleave.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of a statement that may be left out, such as WHERE.
 *
 * @param span with its keywords or parentheses. If the clause is absent, the empty span where it could be inserted
 *     (with a space before it).
 */
public record Clause<T extends Syntax>(Span span, List<T> items) {
    static <T extends Syntax> Clause<T> absent(int position) {
        return new Clause<>(Span.at(position), List.of());
    }

    public boolean isPresent() {
        return !span.isEmpty();
    }

    /** The item of a clause that has at most one. */
    public @Nullable T item() {
        return items.isEmpty() ? null : items.get(0);
    }
}
