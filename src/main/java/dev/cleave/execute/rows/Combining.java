package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An operator over the same statement's rows from several nodes. */
abstract class Combining implements Rows {
    final List<Rows> inputs;

    Combining(List<Rows> inputs) {
        this.inputs = new ArrayList<>(inputs);
    }

    @Override
    public @Nullable RowDescription columns() {
        return inputs.get(0).columns();
    }

    @Override
    public String tag() {
        return Tags.sumOf(inputs);
    }

    @Override
    public void suspend() {
        inputs.forEach(Rows::suspend);
    }

    @Override
    public void abandon(long since) {
        inputs.forEach(input -> input.abandon(since));
    }

    @Override
    public void close() {
        inputs.forEach(Rows::close);
    }
}
