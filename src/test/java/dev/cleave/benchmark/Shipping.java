package dev.cleave.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.node.AdminConnection;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.List;
import java.util.SplittableRandom;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** Shows how many rows the nodes ship for a grouped aggregate and for a top ten, over five million. */
final class Shipping {
    private static final int ROWS = 5_000_000;
    private static final List<String> QUERIES = List.of(
            "SELECT shop, count(*), avg(cents), stddev(cents) FROM sales GROUP BY shop",
            "SELECT id, cents FROM sales ORDER BY cents DESC, id LIMIT 10");

    private Shipping() {}

    static void show(AdminConnection cleave) throws IOException, SQLException {
        cleave.run("DROP TABLE IF EXISTS sales");
        cleave.run("CREATE TABLE sales (id bigint NOT NULL, shop int, cents int)");
        cleave.run("CALL cleave.shard_table('sales', 'id', 'orders')");
        SplittableRandom random = new SplittableRandom(1);
        try (OutputStream copy =
                new PGCopyOutputStream(cleave.jdbc().unwrap(PGConnection.class), "COPY sales FROM STDIN")) {
            for (int id = 1; id <= ROWS; id++) {
                copy.write((id + "\t" + random.nextInt(100) + "\t" + random.nextInt(1_000_000) + "\n").getBytes(UTF_8));
            }
        }
        cleave.run("VACUUM ANALYZE sales");
        for (String query : QUERIES) {
            System.out.println("\n" + query);
            cleave.rows("EXPLAIN ANALYZE " + query).forEach(line -> System.out.println(line.get(0)));
        }
        cleave.run("DROP TABLE sales");
    }
}
