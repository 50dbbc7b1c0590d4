package dev.cleave.move;

import static dev.cleave.sql.Quote.literal;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** A cluster of three in which real moves can be held where they leave the most strays. */
public final class PausedMoves implements AutoCloseable {
    /** The upper half of the positions that the rows have, as far as the source owns them. */
    private static final String PLAN = """
            INSERT INTO cleave.move (keyspace, positions, source, target, parallel)
            SELECT keyspace, positions * half, node, %s, 100 FROM cleave.partition,
              cleave.interval(%s, NULL) half
            WHERE keyspace = %s AND node = %s AND positions && half;""";

    private final Rig rig = new Rig();
    private final CompletableFuture<Void> resumed = new CompletableFuture<>();

    /** Where a keyspace's rows go. Those of {@code table} say which. */
    public record Route(String keyspace, String table, String source, String target) {}

    public TestCluster cluster() {
        return rig.cluster;
    }

    /** On each route, one move has changed the owner and deleted nothing, and a second has copied all and is not handed over. */
    public void pause(List<Route> routes) {
        hold(routes, PausePoint.UNSWEPT);
        hold(routes, PausePoint.CAUGHT_UP);
        for (Route route : routes) {
            assertThat(positions(route, route.source(), false))
                    .as("strays of " + route)
                    .isNotEmpty();
            assertThat(positions(route, route.target(), false))
                    .as("strays of " + route)
                    .isNotEmpty();
        }
    }

    /** Lets the moves end, and asserts that the tables then hold the judge's rows, each on its owner. */
    public void finish(List<String> tables) {
        resumed.complete(null);
        rig.awaitAll();
        rig.assertSettled(tables.toArray(String[]::new));
    }

    @Override
    public void close() {
        resumed.complete(null);
        rig.close();
    }

    private void hold(List<Route> routes, PausePoint point) {
        AtomicInteger held = new AtomicInteger();
        StringBuilder plans = new StringBuilder();
        for (Route route : routes) {
            var unused = rig.at(point, () -> {
                held.incrementAndGet();
                resumed.join();
            });
            List<String> owned = positions(route, route.source(), true);
            plans.append(PLAN.formatted(
                    literal(route.target()),
                    literal(owned.get(owned.size() / 2)),
                    literal(route.keyspace()),
                    literal(route.source())));
        }
        cluster().node("home").run(plans + "NOTIFY cleave_epoch");
        eventually("the moves reach " + point, () -> held.get() == routes.size());
    }

    /** Those of the table's rows on the node that it owns, or that it does not. */
    private List<String> positions(Route route, String node, boolean owned) {
        Server server = cluster().node(node);
        String share = cluster()
                .node("home")
                .value("SELECT range_agg(positions) FROM cleave.partition WHERE keyspace = %s AND node = %s"
                        .formatted(literal(route.keyspace()), literal(node)));
        String position = server.value("SELECT position FROM cleave.stored_table WHERE relation = %s::regclass"
                .formatted(literal(route.table())));
        return server
                .rows("SELECT DISTINCT %1$s FROM %2$s r WHERE (%1$s <@ %3$s::cleave.intervals) = %4$s ORDER BY 1"
                        .formatted(position, route.table(), literal(share == null ? "{}" : share), owned))
                .stream()
                .map(row -> row.get(0))
                .toList();
    }
}
