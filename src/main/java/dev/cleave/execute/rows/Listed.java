package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** Rows that the router has at hand. */
public record Listed(@Nullable RowDescription columns, Iterator<byte[]> rows, String tag) implements Rows {
    @Override
    public byte @Nullable [] next() {
        return rows.hasNext() ? rows.next() : null;
    }
}
