package dev.cleave.execute.rows;

import dev.cleave.error.SqlError;
import dev.cleave.wire.RowDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows of a rewritten statement, under the columns of the original. It checks that the rewrite kept the types. */
public final class Described extends Wrapping {
    private final Rows input;
    private final RowDescription original;
    private boolean checked;

    public Described(Rows input, RowDescription original) {
        this.input = input;
        this.original = original;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public RowDescription columns() {
        if (!checked) {
            RowDescription actual = input.columns();
            List<Integer> types = actual == null ? List.of() : actual.types();
            if (!types.equals(original.types())) {
                throw SqlError.refusal(
                        "across nodes this statement would return the types %s instead of %s"
                                .formatted(types, original.types()),
                        "Cast the columns of the result explicitly.");
            }
            checked = true;
        }
        return original;
    }

    @Override
    public byte @Nullable [] next() {
        columns();
        return input.next();
    }
}
