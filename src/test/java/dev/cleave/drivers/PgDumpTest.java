package dev.cleave.drivers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.embedded.Installation;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Programs;
import dev.cleave.testing.Programs.Outcome;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PgDumpTest {
    private static final String SHOP = """
            CREATE TYPE state AS ENUM ('new', 'paid');
            CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, state state, note text);
            CREATE TABLE lines (id bigint REFERENCES orders, quantity int CHECK (quantity > 0));
            INSERT INTO orders (state, note) SELECT 'paid', E'order\\t' || n FROM generate_series(1, 50) n;
            INSERT INTO lines SELECT id, 2 FROM orders;
            CREATE MATERIALIZED VIEW sold AS SELECT sum(quantity) FROM lines;
            CREATE FUNCTION sales() RETURNS SETOF sold LANGUAGE sql AS 'TABLE public.sold';
            CREATE FUNCTION fail(jsonb) RETURNS int RETURN 1 / ($1::int - 1)""";

    @TempDir
    Path folder;

    @Test
    void itsOutputRestoresThroughTheRouterAndItReadsEveryNodeOrFails() throws IOException {
        Installation postgres = new Installation();
        try (EmbeddedNode home = postgres.start(folder.resolve("home"));
                Server second = Servers.start();
                TestRouter router = new TestRouter(home.url(), UnaryOperator.identity());
                Wire wire = router.connect()) {
            NodeUrl shop = createShop(home.url());
            second.run("CREATE DATABASE plain TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'");
            wire.rows("CALL cleave.add_node('n2', %s)".formatted(Quote.literal(urlOf(second.url(), "plain"))));

            String original = pgDump(postgres, shop).output();
            Path file = Files.writeString(folder.resolve("shop.sql"), original);
            Outcome restore = Programs.run(
                    postgres.program("psql"),
                    "-X1",
                    "--variable=ON_ERROR_STOP=1",
                    "--file=" + file,
                    router.url().textWithPassword());
            assertThat(restore.code()).as(restore.output()).isZero();
            assertThat(lines(pgDump(postgres, router.url(), "--exclude-schema=cleave*")))
                    .isEqualTo(lines(new Outcome(0, original)));

            wire.rows("CALL cleave.shard_table('orders', 'id'); CALL cleave.shard_table('lines', 'id')");
            wire.rows("CALL cleave.rebalance()");
            assertThat(lines(pgDump(postgres, router.url())))
                    .containsAll(lines(pgDump(postgres, shop, "--data-only")).stream()
                            .filter(line -> line.contains("\t"))
                            .toList());
            assertThat(pgDump(postgres, router.url(), "--jobs=2", "--format=d", "--file=" + folder.resolve("parallel"))
                            .code())
                    .isNotZero();

            String key = wire.value(
                    "SELECT min(k) FROM generate_series(1, 50) k WHERE cleave.node_of('default_bigint', k) = 'n2'");
            wire.rows("UPDATE orders SET note = '' WHERE id = %s; SELECT cleave.send('default_bigint', 1, 'fail', '1')"
                    .formatted(key));
            Outcome partial = pgDump(postgres, router.url());
            assertThat(partial.output()).contains("cleave.message has rows on node \"n2\"");
            assertThat(partial.code()).isNotZero();
        }
    }

    private static NodeUrl createShop(NodeUrl server) {
        NodeUrl shop = NodeUrl.parse(urlOf(server, "shop"));
        try (AdminConnection admin = AdminConnection.open(server)) {
            admin.run("CREATE DATABASE shop");
        }
        try (AdminConnection owner = AdminConnection.open(shop)) {
            owner.run(SHOP);
        }
        return shop;
    }

    private static String urlOf(NodeUrl server, String database) {
        return server.textWithPassword().replaceFirst("/postgres$", "/" + database);
    }

    private static Outcome pgDump(Installation postgres, NodeUrl url, String... options) {
        return Programs.run(
                Stream.concat(Stream.of(postgres.program("pg_dump"), url.textWithPassword()), Stream.of(options))
                        .toArray(String[]::new));
    }

    /** Without psql's commands, which hold a random key. */
    private static List<String> lines(Outcome dump) {
        assertThat(dump.code()).as(dump.output()).isZero();
        return dump.output().lines().filter(line -> !line.startsWith("\\")).toList();
    }
}
