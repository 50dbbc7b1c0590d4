package dev.cleave.execute.rows;

import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Some rows of the router's own, then those of the input. */
public final class Prefixed extends Wrapping {
    private final Iterator<byte[]> first;
    private final Rows input;

    public Prefixed(List<byte[]> first, Rows input) {
        this.first = first.iterator();
        this.input = input;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        input.columns();
        return first.hasNext() ? first.next() : input.next();
    }
}
