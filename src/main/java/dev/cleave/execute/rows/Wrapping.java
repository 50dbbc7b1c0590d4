package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import org.jspecify.annotations.Nullable;

/** An operator with one input, which changes only what it overrides. */
abstract class Wrapping implements Rows {
    abstract Rows input();

    @Override
    public @Nullable RowDescription columns() {
        return input().columns();
    }

    @Override
    public byte @Nullable [] next() {
        return input().next();
    }

    @Override
    public String tag() {
        return input().tag();
    }

    @Override
    public void suspend() {
        input().suspend();
    }

    @Override
    public void close() {
        input().close();
    }
}
