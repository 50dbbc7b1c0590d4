package dev.cleave.cache;

import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Token;
import dev.cleave.plan.cache.Slice;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When this router last wrote to each table, and to each value of a key's column. All of them are hashed to a fixed number of
 * cells, so a write may seem to concern rows that it does not, but never the reverse.
 */
public final class Versions {
    /** The cell of writes that may have changed anything. */
    public static final int EVERYTHING = 0;

    /** Values have cells of their own, or many writes to single rows would now and then look like one to a whole table. */
    private static final int TABLE_CELLS = 1 << 12;

    private static final int VALUE_CELLS = 1 << 17;

    /** What a table's cell stands for, unless it is a column's index: a write that has not named that column's values. */
    private static final int ANY_WRITE = -1;

    private static final int UNKEYED_WRITE = -2;

    /** Stands for the column of all a key's columns together. */
    private static final int WHOLE_KEY = -3;

    /** A bit that makes a cell newer than any read. */
    private static final long IN_DOUBT = 1L << 62;

    /** What a read depends on, as of a moment before it. */
    final class Basis {
        private final long version = latest.get();

        /** For each slice and kind of write, the ways to tell that none has reached it: each a group of cells that must all be old. */
        private final int[][][] proofs;

        private Basis(List<Slice> slices) {
            proofs = slices.stream()
                    .flatMap(slice -> Stream.of(proofsOf(slice, true), proofsOf(slice, false)))
                    .toArray(int[][][]::new);
        }

        /** This is the hot path. */
        boolean holds() {
            for (int[][] groups : proofs) {
                if (!anyIsOld(groups)) {
                    return false;
                }
            }
            return cells.get(EVERYTHING) <= version;
        }

        int bytes() {
            int bytes = 0;
            for (int[][] groups : proofs) {
                for (int[] group : groups) {
                    bytes += 48 + Integer.BYTES * group.length;
                }
            }
            return bytes;
        }

        private boolean anyIsOld(int[][] groups) {
            for (int[] group : groups) {
                int old = 0;
                while (old < group.length && cells.get(group[old]) <= version) {
                    old++;
                }
                if (old == group.length) {
                    return true;
                }
            }
            return false;
        }
    }

    private final AtomicLong latest = new AtomicLong();
    private final AtomicLongArray cells = new AtomicLongArray(TABLE_CELLS + VALUE_CELLS);
    private final Set<Integer> doubted = new HashSet<>();
    private long doubtedAt;

    /** Adds the cells that a write of these rows must {@link #raise}. */
    public static void addCells(Slice written, Set<Integer> cells) {
        KeyValue key = wholeKeyOf(written);
        long table = seedOf(written, key != null);
        if (key != null) {
            cells.add(cellOf(table, WHOLE_KEY, key));
        }
        cells.add(cellOf(table, ANY_WRITE));
        if (written.width() == 0) {
            cells.add(cellOf(table, UNKEYED_WRITE));
        }
        for (int column = 0; column < written.width(); column++) {
            List<KeyValue> values = written.values().get(column);
            if (values == null) {
                cells.add(cellOf(table, column));
                continue;
            }
            for (KeyValue value : values) {
                cells.add(cellOf(table, column, value));
            }
        }
    }

    public void raise(Collection<Integer> written) {
        long version = latest.incrementAndGet();
        for (int cell : written) {
            cells.accumulateAndGet(cell, version, (old, given) -> Math.max(old, given | (old & IN_DOUBT)));
        }
    }

    /** For a write that has ended but may commit later. No read that it can meet holds until it is {@link #settledAsOf settled}. */
    public synchronized void doubt(Collection<Integer> written) {
        written.forEach(cell -> cells.updateAndGet(cell, old -> old | IN_DOUBT));
        doubted.addAll(written);
        doubtedAt = System.nanoTime();
    }

    /** Every transaction that had ended by this {@link System#nanoTime} now shows on all its nodes, or never will. */
    public synchronized void settledAsOf(long time) {
        if (!doubted.isEmpty() && time - doubtedAt > 0) {
            raise(doubted);
            doubted.forEach(cell -> cells.updateAndGet(cell, old -> old & ~IN_DOUBT));
            doubted.clear();
        }
    }

    Basis basisOf(List<Slice> read) {
        return new Basis(read);
    }

    /** Either the table has had no write, or all its writes have named other values in some column. */
    private static int[][] proofsOf(Slice read, boolean ofOneKey) {
        long table = seedOf(read, ofOneKey);
        List<int[]> groups = new ArrayList<>();
        groups.add(new int[] {cellOf(table, ANY_WRITE)});
        KeyValue key = ofOneKey ? wholeKeyOf(read) : null;
        if (key != null) {
            groups.add(new int[] {cellOf(table, WHOLE_KEY, key)});
        }
        read.values().forEach((column, values) -> {
            int[] group = new int[values.size() + 2];
            for (int i = 0; i < values.size(); i++) {
                group[i] = cellOf(table, column, values.get(i));
            }
            group[values.size()] = cellOf(table, column);
            group[values.size() + 1] = cellOf(table, UNKEYED_WRITE);
            groups.add(group);
        });
        return groups.toArray(int[][]::new);
    }

    /** Writes of one key have cells of their own, so that those of (1, 2) and (2, 1) leave a read of (1, 1) alone. */
    private static long seedOf(Slice slice, boolean ofOneKey) {
        return 2L * slice.table() + (ofOneKey ? 1 : 0);
    }

    /** Null unless the slice has one value for each column. */
    private static @Nullable KeyValue wholeKeyOf(Slice slice) {
        long token = 0;
        for (int column = 0; column < slice.width(); column++) {
            List<KeyValue> values = slice.values().get(column);
            if (values == null || values.size() != 1) {
                return null;
            }
            token = values.get(0).token(token);
        }
        return slice.width() == 0 ? null : new KeyValue.Whole(token);
    }

    private static int cellOf(long table, int aspect) {
        return 1 + Math.floorMod(Token.ofLong(aspect, table), TABLE_CELLS - 1);
    }

    private static int cellOf(long table, int column, KeyValue value) {
        return TABLE_CELLS + Math.floorMod(value.token(Token.ofLong(column, table)), VALUE_CELLS);
    }
}
