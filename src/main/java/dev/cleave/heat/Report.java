package dev.cleave.heat;

import dev.cleave.partition.Position;
import java.util.List;

/**
 * What one router has lately seen of one keyspace. Rates are a second's, and {@code heat/hot-keys.sql} judges them.
 *
 * @param keyspace its id
 * @param points they add up to the whole load
 * @param keys the busiest
 * @param inserts at most one
 * @param keyed the requests that named a key
 * @param cached those among them that the router answered itself, and that no point has
 * @param variety how many different keys they named, up to the sketch's capacity
 */
public record Report(
        int keyspace,
        List<Point> points,
        List<Key> keys,
        List<Inserts> inserts,
        float keyed,
        float cached,
        int variety) {
    /**
     * The load at a position, and at its lighter neighbours in the partition.
     *
     * @param keyed whether it is that of keys, and so moves with them; otherwise it is that of scans
     */
    public record Point(Position position, boolean keyed, float reads, float writes, float bytes, float millis) {}

    /**
     * A heavy hitter. Its figures are never too high, and too low by at most 0.4% of the keyed requests.
     *
     * @param key the ordered forms of its columns
     * @param several whether different keys have had this position
     * @param table of those in which the key is one row, the one with most of its requests, if any has
     * @param statements how many of those that were picked named it
     * @param rowReads the reads of tables in which the key is one row
     * @param rowWrites likewise
     * @param cached the requests that the router answered itself
     */
    public record Key(
            Position position,
            Position key,
            boolean several,
            long table,
            int statements,
            float requests,
            float rowReads,
            float rowWrites,
            float cached) {}

    /**
     * Where the new rows of an unsalted range go.
     *
     * @param position of the latest, whose key follows
     * @param compared how many statements were compared with an earlier one
     * @param rising how many of them brought a greater key
     * @param last how many of them wrote to the last of several partitions
     */
    public record Inserts(Position position, Position key, float rate, int compared, int rising, int last) {}
}
