package dev.cleave.execute.rows;

import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.SortKey;
import dev.cleave.plan.Plan.Task;
import dev.cleave.plan.Visits;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.RowDescription;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A k-way merge of sorted inputs, whose last columns are the sort keys in binary. It cuts those off. Where the plan has
 * {@link Visits}, an input is started only when the next row could be one of its own.
 */
public final class Merged extends Combining {
    private record Head(Rows input, byte[] row, int keysAt) {}

    private final List<Task> tasks;
    private final List<SortKey> keys;
    private final @Nullable Visits visits;
    private final Function<Task, Rows> start;
    private final PriorityQueue<Head> heads = new PriorityQueue<>(this::compare);
    private final Queue<Rows> toAdvance = new ArrayDeque<>();

    /** The first task that may still have to be started. */
    private int waiting;

    public Merged(Plan.Merge merge, Function<Task, Rows> start) {
        super(List.of());
        this.tasks = merge.tasks();
        this.keys = merge.keys();
        this.visits = merge.visits();
        this.start = start;
        startNext();
    }

    @Override
    public RowDescription columns() {
        List<RowDescription.Column> all =
                Objects.requireNonNull(super.columns()).columns();
        return new RowDescription(all.subList(0, all.size() - keys.size()));
    }

    @Override
    public byte @Nullable [] next() {
        advance();
        while (isNextTaskDue()) {
            startNext();
            advance();
        }
        Head least = heads.poll();
        if (least == null) {
            return null;
        }
        toAdvance.add(least.input());
        return DataRow.head(least.row(), visibleColumns(least.row()));
    }

    /** A task that started after the client's next statement would see what that wrote. */
    @Override
    public void suspend() {
        while (waiting < tasks.size()) {
            startNext();
        }
        super.suspend();
    }

    /** Starts nothing more. */
    @Override
    public void abandon(long since) {
        waiting = tasks.size();
        super.abandon(since);
    }

    private void advance() {
        for (Rows input = toAdvance.poll(); input != null; input = toAdvance.poll()) {
            byte[] row = input.next();
            if (row != null) {
                heads.add(new Head(input, row, DataRow.offsetOf(row, visibleColumns(row))));
            }
        }
    }

    private boolean isNextTaskDue() {
        if (visits == null || waiting == tasks.size()) {
            return false;
        }
        Head least = heads.peek();
        if (least == null) {
            return true;
        }
        List<byte @Nullable []> values = DataRow.values(least.row());
        return !visits.comesBefore(values.subList(values.size() - keys.size(), values.size()), waiting);
    }

    private void startNext() {
        do {
            Rows input = start.apply(tasks.get(waiting++));
            inputs.add(input);
            toAdvance.add(input);
        } while (waiting < tasks.size() && (visits == null || visits.startsWithPrevious(waiting)));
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
