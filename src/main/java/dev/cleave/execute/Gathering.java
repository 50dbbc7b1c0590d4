package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Schema;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.RowDescription;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects rows in the router, within the budget, and turns their columns into binary arrays for a later step. */
final class Gathering implements AutoCloseable {
    private static final int HEADER_BYTES = 20;

    private final GatherBudget budget;
    private final List<byte @Nullable []> arrays = new ArrayList<>();
    private final List<Integer> types = new ArrayList<>();
    private long taken;

    Gathering(GatherBudget budget) {
        this.budget = budget;
    }

    List<byte @Nullable []> arrays() {
        return arrays;
    }

    List<Integer> types() {
        return types;
    }

    /** Reads the rows to their end, and returns their number. */
    int read(Rows rows, Consumer<byte[]> each) {
        int count = 0;
        for (byte[] row = rows.next(); row != null; row = rows.next()) {
            take(row.length);
            each.accept(row);
            count++;
        }
        return count;
    }

    /** Adds one array for each column of rows that come in binary. */
    void addColumns(Rows rows, Schema schema) {
        RowDescription description = rows.columns();
        List<RowDescription.Column> columns = description == null ? List.of() : description.columns();
        List<ByteArrayOutputStream> bodies = new ArrayList<>();
        for (RowDescription.Column column : columns) {
            types.add(arrayTypeOf(column, schema));
            bodies.add(new ByteArrayOutputStream());
            bodies.get(bodies.size() - 1).writeBytes(new byte[HEADER_BYTES]);
        }
        // An array holds each element as a row does: a length, or -1, and the bytes.
        int count = read(rows, row -> {
            ByteBuffer lengths = ByteBuffer.wrap(row);
            int at = DataRow.offsetOf(row, 0);
            for (ByteArrayOutputStream body : bodies) {
                int size = 4 + Math.max(0, lengths.getInt(at));
                body.write(row, at, size);
                at += size;
            }
        });
        for (RowDescription.Column column : columns) {
            byte[] array = bodies.remove(0).toByteArray();
            // One dimension, which may hold NULLs and starts at 1.
            ByteBuffer.wrap(array)
                    .putInt(1)
                    .putInt(1)
                    .putInt(column.type())
                    .putInt(count)
                    .putInt(1);
            arrays.add(array);
        }
    }

    @Override
    public void close() {
        budget.giveBack(taken);
        taken = 0;
    }

    private void take(int bytes) {
        if (taken + bytes > budget.perStatement()) {
            throw new SqlError(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "cleave: this statement would gather more than %d bytes from the nodes"
                                    .formatted(budget.perStatement()))
                    .withHint(
                            "Filter on the shard key or join on it. The limit is --max-gather-bytes, or a fifth of the heap.");
        }
        if (!budget.tryTake(bytes)) {
            throw new SqlError(SqlState.OUT_OF_MEMORY, "cleave: other statements hold the memory for gathered rows")
                    .withHint("Try again, or give the router a larger heap.");
        }
        taken += bytes;
    }

    private static int arrayTypeOf(RowDescription.Column column, Schema schema) {
        int type = schema.arrayTypeOf(column.type());
        if (type == 0) {
            throw SqlError.refusal(
                    "values of the type with OID " + Integer.toUnsignedString(column.type()) + " cannot be gathered",
                    "Cast the column to text.");
        }
        return type;
    }
}
