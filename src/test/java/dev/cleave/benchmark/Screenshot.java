package dev.cleave.benchmark;

import dev.cleave.console.Console;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Browser;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "screenshot", description = "Photographs the console of four nodes under load. Needs chromium on PATH.")
final class Screenshot implements Callable<Integer> {
    private static final String[] SHOP = {
        "CREATE TABLE orders (tenant_id bigint, id int, status text, total numeric, PRIMARY KEY (tenant_id, id))",
        "CREATE TABLE devices (id text PRIMARY KEY, firmware int)",
        "CREATE TABLE visits (day date, id int, pages int, PRIMARY KEY (day, id))",
        "CALL cleave.create_keyspace('device', 'text', 'ring', vnodes => 16)",
        "CALL cleave.create_keyspace('day', 'date', 'range', bounds => '{2026-02-01,2026-03-01,2026-04-01,2026-05-01,"
                + "2026-06-01,2026-07-01,2026-08-01,2026-09-01,2026-10-01,2026-11-01,2026-12-01}')",
        "CALL cleave.shard_table('orders', 'tenant_id', 'tenant')",
        "CALL cleave.shard_table('devices', 'id', 'device')",
        "CALL cleave.shard_table('visits', 'day', 'day')",
        "CALL cleave.rebalance()",
        "INSERT INTO orders SELECT t, i, 'paid', i FROM generate_series(1, 2000) t, generate_series(1, 20) i",
        "INSERT INTO devices SELECT 'gate-' || i, i % 5 FROM generate_series(1, 2000) i",
        "INSERT INTO visits SELECT date '2026-01-01' + d, i, 1 FROM generate_series(0, 364) d, generate_series(1, 100) i",
        "INSERT INTO visits SELECT date '2026-11-01' + d, i, 1 FROM generate_series(0, 29) d, generate_series(101, 400) i",
        "CALL cleave.alter_keyspace('day', split_size => '384kB', merge_size => 'off')",
        "CALL cleave.isolate_key('tenant', 7, 'n2')",
        "CALL cleave.reset_statements()",
    };

    @Option(names = "--out", description = "The picture.")
    Path out = Path.of("docs/console.png");

    @Option(names = "--dark", description = "A second picture, in the dark scheme.")
    Path dark;

    @Option(names = "--width", description = "In pixels.")
    int width = 1440;

    @Option(names = "--height", description = "In pixels.")
    int height = 900;

    private volatile boolean done;

    @Override
    public Integer call() throws IOException {
        try (TestCluster cluster = new TestCluster(4);
                Console console = cluster.router().console(null);
                Browser browser = new Browser()) {
            cluster.run(SHOP);
            CompletableFuture<Void> clients = CompletableFuture.allOf(client(cluster), client(cluster));
            try {
                TestCluster.eventually(
                        "November splits",
                        () -> !cluster.run("SELECT action FROM cleave.events").isEmpty());
                cluster.run(
                        "CALL cleave.move_partition('day', date '2026-01-15', 'n3', wait => false, max_rate => '3kB')");
                LockSupport.parkNanos(Duration.ofSeconds(8).toNanos());
                photograph(browser, "http://127.0.0.1:" + console.address().getPort(), cluster.url());
            } finally {
                done = true;
                clients.join();
                cluster.run("CALL cleave.cancel_move()");
            }
        }
        return 0;
    }

    private void photograph(Browser browser, String site, NodeUrl login) throws IOException {
        browser.look(width, height, 1, "light");
        browser.open(site);
        browser.await("#login", "Role").type(login.user()).press("Tab").type(login.password());
        browser.press("Enter").await("#hot-keys code", "42").await("#summary", "All nodes up");
        Files.write(out, browser.screenshot());
        if (dark != null) {
            browser.look(width, height, 1, "dark");
            Files.write(dark, browser.screenshot());
        }
    }

    private CompletableFuture<Void> client(TestCluster cluster) {
        return CompletableFuture.runAsync(
                () -> {
                    try (Wire wire = cluster.connect()) {
                        while (!done) {
                            wire.rows(statement(ThreadLocalRandom.current()));
                        }
                    }
                },
                task -> new Thread(task).start());
    }

    /** Tenant 42 is a whale, one device is read over and over, and recent days are the busier ones. */
    private static String statement(ThreadLocalRandom random) {
        int tenant = random.nextInt(100) < 40 ? 42 : random.nextInt(1, 2001);
        int device = random.nextInt(100) < 12 ? 311 : random.nextInt(1, 2001);
        LocalDate day = LocalDate.ofYearDay(2026, 1 + (int) (365 * Math.pow(random.nextDouble(), 0.4)));
        int dice = random.nextInt(4000);
        if (dice < 12) {
            return "SELECT firmware, count(*) FROM devices GROUP BY firmware";
        } else if (dice < 20) {
            return "SELECT day, sum(pages) FROM visits WHERE day >= '2026-10-20' GROUP BY day ORDER BY day";
        } else if (dice < 24) {
            return "SELECT tenant_id, id FROM orders WHERE status = 'unpaid' ORDER BY total DESC LIMIT 20";
        } else if (dice < 2000) {
            return "SELECT id, total FROM orders WHERE tenant_id = " + tenant + " ORDER BY id LIMIT 5";
        } else if (dice < 2400) {
            return "UPDATE orders SET total = total + 1 WHERE tenant_id = %d AND id = %d"
                    .formatted(tenant, 1 + dice % 20);
        } else if (dice < 3400) {
            return "SELECT firmware FROM devices WHERE id = 'gate-" + device + "'";
        }
        return "SELECT pages FROM visits WHERE day = '%s' AND id = %d".formatted(day, 1 + dice % 100);
    }
}
