package dev.cleave.execute.rows;

import dev.cleave.plan.Plan.SortKey;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.RowDescription;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/** A k-way merge of sorted inputs, whose last columns are the sort keys in binary. It cuts those off. */
public final class Merged extends Combining {
    private record Head(Rows input, byte[] row, int keysAt) {}

    private final List<SortKey> keys;
    private final PriorityQueue<Head> heads = new PriorityQueue<>(this::compare);
    private List<Rows> toAdvance;

    public Merged(List<Rows> inputs, List<SortKey> keys) {
        super(inputs);
        this.keys = keys;
        toAdvance = this.inputs;
    }

    @Override
    public RowDescription columns() {
        List<RowDescription.Column> all =
                Objects.requireNonNull(super.columns()).columns();
        return new RowDescription(all.subList(0, all.size() - keys.size()));
    }

    @Override
    public byte @Nullable [] next() {
        for (Rows input : toAdvance) {
            byte[] row = input.next();
            if (row != null) {
                heads.add(new Head(input, row, DataRow.offsetOf(row, visibleColumns(row))));
            }
        }
        Head least = heads.poll();
        toAdvance = least == null ? List.of() : List.of(least.input());
        return least == null ? null : DataRow.head(least.row(), visibleColumns(least.row()));
    }

    private int visibleColumns(byte[] row) {
        return DataRow.columns(row) - keys.size();
    }

    private int compare(Head left, Head right) {
        ByteBuffer a = ByteBuffer.wrap(left.row()).position(left.keysAt());
        ByteBuffer b = ByteBuffer.wrap(right.row()).position(right.keysAt());
        for (SortKey key : keys) {
            int order = compare(key, nextValue(a), nextValue(b));
            if (order != 0) {
                return order;
            }
        }
        return 0;
    }

    private static int compare(SortKey key, @Nullable ByteBuffer a, @Nullable ByteBuffer b) {
        if (a == null || b == null) {
            int nullsLast = Boolean.compare(a == null, b == null);
            return key.nullsFirst() ? -nullsLast : nullsLast;
        }
        return key.descending() ? BinaryOrder.compare(key.ordering(), b, a) : BinaryOrder.compare(key.ordering(), a, b);
    }

    private static @Nullable ByteBuffer nextValue(ByteBuffer row) {
        int length = row.getInt();
        if (length < 0) {
            return null;
        }
        ByteBuffer value = row.slice(row.position(), length);
        row.position(row.position() + length);
        return value;
    }
}
