package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Rows that the router has at hand. */
public record Listed(@Nullable RowDescription columns, Iterator<byte[]> rows, String tag) implements Rows {
    /** Reads rows to their end, and tells {@code sizes} of each before it is kept. */
    public static Listed whole(Rows input, IntConsumer sizes) {
        RowDescription columns = input.columns();
        List<byte[]> kept = new ArrayList<>();
        input.forEach(row -> {
            sizes.accept(row.length);
            kept.add(row);
        });
        return new Listed(columns, kept.iterator(), input.tag());
    }

    @Override
    public byte @Nullable [] next() {
        return rows.hasNext() ? rows.next() : null;
    }
}
