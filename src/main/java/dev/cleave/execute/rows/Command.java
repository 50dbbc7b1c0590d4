package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import org.jspecify.annotations.Nullable;

/** A statement that is done and has no result. */
public record Command(String tag) implements Rows {
    @Override
    public @Nullable RowDescription columns() {
        return null;
    }

    @Override
    public byte @Nullable [] next() {
        return null;
    }
}
