package dev.cleave.heat;

import static dev.cleave.sql.Quote.literal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.cleave.admin.Administration;
import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Packed;
import dev.cleave.model.Access;
import dev.cleave.model.Keyspace;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Made-up traffic under a made-up clock, judged by home's real views. */
class HeatTest {
    private static final long SECOND = 1_000_000_000;
    private static final Access READ = new Access(Access.Kind.READ, 0, false);
    private static final Access INSERT = new Access(Access.Kind.INSERT, 0, false);

    private static Server server;
    private static AdminConnection home;
    private static Catalog catalog;
    private static Keyspace hash;
    private static Keyspace range;

    private final List<Heat> routers = new ArrayList<>();
    private final List<Lottery> lotteries = new ArrayList<>();
    private SplittableRandom random = new SplittableRandom(0);
    private long now;

    @BeforeAll
    static void start() {
        server = Servers.start();
        try (TestRouter router = new TestRouter(server.url(), UnaryOperator.identity());
                Wire wire = router.connect()) {
            wire.rows("CALL cleave.create_keyspace('hash', 'bigint')");
            wire.rows("CALL cleave.create_keyspace('range', 'bigint', 'range', bounds => '{1000,5000,1000000}')");
        }
        home = server.connect();
        catalog = Catalog.open(server.url());
        hash = catalog.current().keyspaces().get("hash");
        range = catalog.current().keyspaces().get("range");
    }

    @AfterAll
    static void stop() {
        catalog.close();
        home.close();
        server.close();
    }

    @BeforeEach
    void startOneRouter() {
        home.run("DELETE FROM cleave.heat_report");
        addRouter();
    }

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("seeds", 12));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aKeyWithFivePercentShowsWithinTenSecondsAndGoesWhenItStops(int seed) {
        randomRouters(seed);
        int rate = pick(300, 2_000, 20_000);
        int keys = pick(200, 5_000, 1_000_000_000);
        run(hash, READ, 11, rate, () -> random.nextInt(keys));
        // The two further seconds are those that a report may take to reach home.
        run(hash, READ, 8, rate, () -> random.nextInt(20) == 0 ? -1 : random.nextInt(keys));
        assertThat(hot("key")).containsExactly("-1");
        run(hash, READ, 3, rate, () -> random.nextInt(20) == 0 ? -1 : random.nextInt(keys));
        assertThat(Double.valueOf(hot("share").get(0))).isCloseTo(0.05, withinPercentage(30));
        assertThat(Double.valueOf(home.value("SELECT requests_per_second FROM cleave.nodes")))
                .isCloseTo(rate, withinPercentage(5));
        run(hash, READ, 10, rate, () -> random.nextInt(keys));
        assertThat(hot("key")).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void uniformTrafficShowsNoKeyHoweverFewTheKeysOrTheRequests(int seed) {
        randomRouters(seed);
        for (int keys : new int[] {2, 3, 10, 25, 50, 300, 100_000}) {
            now += 20 * SECOND;
            run(
                    pick(0, 1) == 0 ? hash : range,
                    INSERT,
                    pick(1, 4, 12),
                    pick(1, 8, 40, 500, 5_000),
                    () -> random.nextInt(keys));
            assertThat(hot("key")).as("%d keys", keys).isEmpty();
        }
    }

    @Test
    void aKeyAmongFewShowsIfItStandsOut() {
        run(hash, READ, 5, 100, () -> random.nextInt(10) < 4 ? 7 : random.nextInt(5));
        assertThat(hot("key")).containsExactly("7");
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void keysThatRiseALittleOutOfOrderCallForASalt(int seed) {
        randomRouters(seed);
        long[] next = {6_000};
        run(range, INSERT, 10, pick(30, 3_000), () -> next[0]++ + random.nextInt(8));
        assertThat(hot("remedy")).containsExactly("salt");
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aReportIsSmallAndStillTrue(int seed) {
        random = new SplittableRandom(seed);
        Map<Long, Integer> truth = new HashMap<>();
        int requests = 30_000;
        for (int i = 0; i < requests; i++) {
            long key = (long) Math.pow(2_000_000, random.nextDouble());
            truth.merge(key, 1, Integer::sum);
            now = i * (4 * SECOND / requests);
            add(routers.get(0), range, READ, key, 1);
        }
        now = 4 * SECOND;
        Report report = routers.get(0).reports(List.of(range)).get(0);
        assertThat(report.points()).hasSizeLessThanOrEqualTo(2 * Points.PARTS + 4);
        for (long bound : new long[] {1000, 5000, 1_000_000, 77, 123_456}) {
            double exact = truth.keySet().stream()
                    .filter(key -> key < bound)
                    .mapToInt(truth::get)
                    .sum();
            double counted = 4
                    * report.points().stream()
                            .filter(point -> point.position().compareTo(position(bound)) < 0)
                            .mapToDouble(Report.Point::reads)
                            .sum();
            assertThat(Math.abs(counted - exact)).isLessThan(bound % 1000 == 0 ? 0.1 : 0.01 * requests);
        }
        for (long key = 1; key < 5; key++) {
            Position wanted = position(key);
            assertThat(report.keys())
                    .filteredOn(each -> each.position().equals(wanted))
                    .hasSize(1);
            double counted = 4.0
                    * report.keys().stream()
                            .filter(each -> each.position().equals(wanted))
                            .toList()
                            .get(0)
                            .requests();
            assertThat(truth.get(key) - counted).isBetween(-0.1, 1.0 * requests / HeavyHitters.CAPACITY);
        }
    }

    @Test
    void theLotteryPicksFewOfManyAndSoonAllOfFew() {
        Lottery lottery = new Lottery();
        long[] weights = IntStream.range(0, 400_000)
                .mapToLong(i -> lottery.draw(i * 10_000L, 0, random))
                .toArray();
        assertThat(LongStream.of(weights).sum()).isCloseTo(400_000, withinPercentage(5));
        assertThat(LongStream.of(weights).filter(weight -> weight > 0).count()).isLessThan(8 * Lottery.PICKS_A_SECOND);
        assertThat(IntStream.range(0, 20)
                        .map(i -> lottery.draw(5 * SECOND + i * SECOND / 10, 0, random))
                        .skip(5))
                .containsOnly(1);
    }

    @Test
    void loadFadesAndAnIdleRouterThenWritesNothing() {
        String load = "SELECT requests_per_second FROM cleave.nodes";
        try (Administration administration = new Administration(catalog, routers.get(0))) {
            run(hash, READ, 10, 100, () -> 1);
            report(administration);
            assertThat(home.value(load)).isEqualTo("100.0");
            now += 5 * SECOND;
            report(administration);
            assertThat(home.value(load)).isEqualTo("50.0");
            now += 6 * SECOND;
            report(administration);
            assertThat(home.rows("TABLE cleave.heat_report")).isEmpty();

            // A router that has stopped no longer counts. Its row goes with the next report, of which there is none
            // yet.
            home.run("""
                    INSERT INTO cleave.heat_report
                    VALUES (gen_random_uuid(), %d, now() - interval '2 min', '[{"position": "", "reads": 9, "writes": 9}]', '[]', '[]', 0, 0)""".formatted(hash.id()));
            report(administration);
            assertThat(home.value(load)).isEqualTo("0.0");
            assertThat(home.rows("TABLE cleave.heat_report")).hasSize(1);
            run(hash, READ, 1, 1, () -> 1);
            report(administration);
            assertThat(home.rows("SELECT variety FROM cleave.heat_report")).containsExactly(List.of("1"));
        }
    }

    private void randomRouters(int seed) {
        random = new SplittableRandom(seed);
        IntStream.range(0, seed % 3).forEach(more -> addRouter());
    }

    private void addRouter() {
        routers.add(new Heat(() -> now));
        lotteries.add(new Lottery());
    }

    private int pick(int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private void run(Keyspace keyspace, Access access, int seconds, int rate, LongSupplier keys) {
        for (int i = 0; i < seconds * rate; i++) {
            int router = random.nextInt(routers.size());
            long key = keys.getAsLong();
            int weight = lotteries.get(router).draw(now, 0, random);
            if (weight > 0) {
                add(routers.get(router), keyspace, access, key, weight);
            }
            now += SECOND / rate;
        }
    }

    private static void add(Heat heat, Keyspace keyspace, Access access, long key, int weight) {
        Visit visit = new Visit(keyspace);
        visit.keys(access, 1, only -> List.of(new KeyValue.Whole(key)));
        heat.add(List.of(visit), weight, 0, 0);
    }

    private List<String> hot(String column) {
        for (int i = 0; i < routers.size(); i++) {
            String packed = Packed.write(routers.get(i).reports(List.of(hash, range)));
            home.run("CALL cleave.report_heat('%s', %s)".formatted(new UUID(0, i), literal(packed)));
        }
        return home.rows("SELECT " + column + " FROM cleave.hot_keys").stream()
                .map(row -> row.get(0))
                .toList();
    }

    private static void report(Administration administration) {
        ClusterSql sql = new ClusterSql() {
            @Override
            public NodeSql on(String node) {
                return home;
            }

            @Override
            public void notice(String message) {}
        };
        administration.before(Set.of("nodes"), sql, catalog.current(), false);
    }

    private static Position position(long key) {
        return new KeyValue.Whole(key).ordered();
    }
}
