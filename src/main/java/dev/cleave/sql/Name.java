package dev.cleave.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The name of a relation, function, type or column, with the qualifiers that were written. */
public record Name(Span span, List<String> parts) implements Syntax {
    public String last() {
        return parts.get(parts.size() - 1);
    }

    public @Nullable String schema() {
        return parts.size() < 2 ? null : parts.get(parts.size() - 2);
    }

    @Override
    public List<Syntax> children() {
        return List.of();
    }

    @Override
    public String toString() {
        return String.join(".", parts);
    }
}
