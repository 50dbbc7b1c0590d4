package dev.cleave.capture;

import static java.util.Objects.requireNonNull;

import dev.cleave.node.NodeSql;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The values of a leased sequence that one node may give out.
 *
 * @param file changes whenever the sequence gets a new block
 * @param size the number of values
 * @param left how many of them are unused
 */
record Block(String label, String oid, String file, boolean ascending, long last, long size, long left) {
    private static final String QUERY = """
            SELECT label, relation, file, increment > 0, last, (last - first) / increment + 1,
              (last - coalesce(drawn, first)) / increment
            FROM cleave.blocks() WHERE first IS NOT NULL""";

    /** The share of a block that is left, and then lost, when it is renewed. */
    private static final int RESERVE_DIVISOR = 4;

    private static final int GROWTH = 4;

    static List<Block> on(NodeSql node) {
        return node.rows(QUERY).stream().map(Block::of).toList();
    }

    /**
     * Also if home may yet come to its values, as after a {@code setval} that went round the router or whose carving was
     * rolled back.
     *
     * @param drawnOnHome null if home's sequence has been restarted since it last gave a value
     */
    boolean needsRenewal(@Nullable Long drawnOnHome) {
        return left <= size / RESERVE_DIVISOR
                || drawnOnHome == null
                || (ascending ? drawnOnHome < last : drawnOnHome > last);
    }

    /** A block that ran out was too small for some transaction, which should not fail again. */
    long wantedSize() {
        return left == 0 ? size * GROWTH : 0;
    }

    private static Block of(List<@Nullable String> row) {
        List<String> text = row.stream().map(value -> requireNonNull(value)).toList();
        return new Block(
                text.get(0),
                text.get(1),
                text.get(2),
                text.get(3).equals("t"),
                Long.parseLong(text.get(4)),
                Long.parseLong(text.get(5)),
                Long.parseLong(text.get(6)));
    }
}
