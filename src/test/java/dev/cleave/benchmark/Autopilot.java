package dev.cleave.benchmark;

import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Measures how evenly the autopilot spreads a Zipf load that starts with one of four nodes at twice the mean. Each answer
 * carries the port of the server that gave it, so the counts owe nothing to Cleave's own.
 */
@Command(name = "autopilot")
final class Autopilot implements Callable<Integer> {
    private static final int NODES = 4;
    private static final int KEYS = 10_000;
    private static final int MOST_SHUFFLES = 20_000;
    private static final Duration SPELL = Duration.ofSeconds(10);

    @Option(names = "--scheme", description = "hash, ring or range.")
    String scheme = "hash";

    @Option(names = "--exponent", description = "Of the Zipf distribution.")
    double exponent = 1.1;

    @Option(names = "--rate", description = "Reads a second.")
    int rate = 500;

    @Option(names = "--spells", description = "Spells of ten seconds with the autopilot on.")
    int spells = 6;

    private final Random random = new Random(1);

    private int readsOfHottest;

    /** For each rank, the part of the reads that go to it and to those before it. */
    private final double[] upToRank = new double[KEYS];

    @Override
    public Integer call() throws IOException, SQLException {
        if (rate < 1 || spells < 3) {
            System.err.println("The rate must be positive, and there must be three spells.");
            return 2;
        }
        Arrays.setAll(upToRank, rank -> Math.pow(rank + 1, -exponent));
        Arrays.parallelPrefix(upToRank, Double::sum);
        double total = upToRank[KEYS - 1];
        Arrays.setAll(upToRank, rank -> upToRank[rank] / total);

        try (Testbed testbed = Testbed.temporary(NODES)) {
            run(testbed.cleave);
            return 0;
        }
    }

    private void run(NodeUrl router) throws SQLException {
        try (AdminConnection db = AdminConnection.open(router);
                PreparedStatement read =
                        db.jdbc().prepareStatement("SELECT current_setting('port'), pad FROM account WHERE id = ?")) {
            db.run("CREATE TABLE account (id bigint PRIMARY KEY, pad text)");
            db.run("INSERT INTO account SELECT generate_series(1, %d), repeat('x', 100)".formatted(KEYS));
            db.run("CALL cleave.create_keyspace('account', 'bigint', %s)".formatted(literal(scheme)));
            db.run("CALL cleave.shard_table('account', 'id', 'account')");
            db.run("CALL cleave.rebalance()");
            List<Long> ranking = skewedRanking(db);
            double before = report("before", spell(read, ranking));
            db.run("CALL cleave.alter_keyspace('account', autopilot => true)");
            Map<Integer, Integer> last = new TreeMap<>();
            for (int i = 1; i <= spells; i++) {
                if (i == spells - 1) {
                    readsOfHottest = 0;
                }
                Map<Integer, Integer> counts = spell(read, ranking);
                report("to " + i * SPELL.toSeconds() + " s", counts);
                if (i > spells - 2) {
                    counts.forEach((port, count) -> last.merge(port, count, Integer::sum));
                }
            }
            db.rows("SELECT action, subject, reason FROM cleave.events").forEach(System.out::println);
            System.out.printf(
                    "hottest key over mean: %.2f in the last 20 s%n",
                    (double) NODES * readsOfHottest / last.values().stream().reduce(0, Integer::sum));
            System.out.printf(
                    "busiest over mean: %.2f before, %.2f in the last 20 s; %s of %d rows moved%n",
                    before,
                    busiestOverMean(last),
                    db.value("SELECT coalesce(sum(rows), 0) FROM cleave.moves"
                            + " WHERE started_at > (SELECT min(happened_at) FROM cleave.events)"),
                    KEYS);
        }
    }

    /** The keys, hottest first, in the first random order that puts a node at twice the mean. */
    private List<Long> skewedRanking(NodeSql db) {
        Map<Long, String> owners = new HashMap<>();
        db.rows("SELECT id, cleave.node_of('account', id) FROM generate_series(1, %d) id".formatted(KEYS))
                .forEach(row -> owners.put(Long.valueOf(row.get(0)), row.get(1)));
        List<Long> ranking = new ArrayList<>(owners.keySet());
        for (int i = 0; i < MOST_SHUFFLES; i++) {
            Collections.shuffle(ranking, random);
            Map<String, Double> parts = new HashMap<>();
            for (int rank = 0; rank < KEYS; rank++) {
                parts.merge(
                        owners.get(ranking.get(rank)),
                        upToRank[rank] - (rank == 0 ? 0 : upToRank[rank - 1]),
                        Double::sum);
            }
            if (Math.abs(NODES * Collections.max(parts.values()) - 2.02) < 0.02) {
                return ranking;
            }
        }
        throw new IllegalArgumentException("with this exponent no node gets twice the mean");
    }

    /** The reads that each port has answered. */
    private Map<Integer, Integer> spell(PreparedStatement read, List<Long> ranking) throws SQLException {
        Map<Integer, Integer> counts = new TreeMap<>();
        long start = System.nanoTime();
        for (long due = 0; System.nanoTime() - start < SPELL.toNanos(); due += 1_000_000_000L / rate) {
            LockSupport.parkNanos(start + due - System.nanoTime());
            int found = Arrays.binarySearch(upToRank, random.nextDouble());
            int rank = found < 0 ? -found - 1 : found;
            readsOfHottest += rank == 0 ? 1 : 0;
            read.setLong(1, ranking.get(rank));
            try (ResultSet row = read.executeQuery()) {
                row.next();
                counts.merge(row.getInt(1), 1, Integer::sum);
            }
        }
        return counts;
    }

    private static double report(String when, Map<Integer, Integer> counts) {
        double ratio = busiestOverMean(counts);
        System.out.printf(
                "%-8s %s  %.2f%n",
                when, counts.values().stream().map("%6d"::formatted).collect(joining()), ratio);
        return ratio;
    }

    private static double busiestOverMean(Map<Integer, Integer> counts) {
        return (double) NODES
                * Collections.max(counts.values())
                / counts.values().stream().reduce(0, Integer::sum);
    }
}
