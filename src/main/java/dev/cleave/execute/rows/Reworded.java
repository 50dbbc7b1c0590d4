package dev.cleave.execute.rows;

import dev.cleave.error.SqlError;
import dev.cleave.wire.RowDescription;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Rows whose errors are replaced, from the moment that they are opened. */
public final class Reworded extends Wrapping {
    private final UnaryOperator<SqlError> rewording;
    private final Rows input;

    public Reworded(Supplier<Rows> opening, UnaryOperator<SqlError> rewording) {
        this.rewording = rewording;
        this.input = attempt(opening);
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public @Nullable RowDescription columns() {
        return this.<@Nullable RowDescription>attempt(input::columns);
    }

    @Override
    public byte @Nullable [] next() {
        return this.<byte @Nullable []>attempt(input::next);
    }

    @Override
    public void suspend() {
        attempt(() -> {
            input.suspend();
            return input;
        });
    }

    private <T extends @Nullable Object> T attempt(Supplier<T> step) {
        try {
            return step.get();
        } catch (SqlError error) {
            throw rewording.apply(error);
        }
    }
}
