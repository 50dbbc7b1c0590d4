package dev.cleave.execute;

import dev.cleave.wire.RowDescription;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The types of a statement's parameters, and its columns if it returns rows. */
public record Description(int[] parameters, @Nullable RowDescription result) {
    List<RowDescription.Column> columns() {
        return result == null ? List.of() : result.columns();
    }

    /** Whether a client that was told the one could read rows of the other. */
    boolean hasResultOf(Description other) {
        return signature().equals(other.signature());
    }

    private List<String> signature() {
        return columns().stream()
                .map(column -> Arrays.toString(column.name()) + column.type() + ':' + column.modifier())
                .toList();
    }
}
