package dev.cleave.torture;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.Server;
import dev.cleave.torture.Anomaly.Kind;
import java.io.IOException;
import java.util.List;

/** What must hold of the cluster itself, once the faults are mended and the clients have gone. */
final class Aftermath {
    private final Arena arena;
    private final History history;
    private final long deadline;

    Aftermath(Arena arena, History history) {
        this.arena = arena;
        this.history = history;
        deadline = history.now() + 2 * Client.PATIENCE.toNanos();
    }

    /** Waits for the moves and for recovery, so the workloads are checked after this. */
    void check() throws IOException, InterruptedException {
        Server home = arena.node("home");
        awaitNone("home", "SELECT 'a move', id, state, remark FROM cleave.open_move");
        for (String node : Arena.NODES) {
            awaitNone(node, "SELECT 'a message', id, error FROM cleave.message");
        }
        for (String node : Arena.NODES) {
            awaitNone(node, """
                    SELECT 'an open transaction', state, query FROM pg_stat_activity
                    WHERE backend_type = 'client backend' AND xact_start < now() - interval '1 s'""");
            awaitNone(node, "SELECT 'a prepared transaction', gid FROM pg_prepared_xacts");
            awaitNone(node, "SELECT 'a decision', name FROM cleave.decisions");
        }
        home.rows("SELECT id, remark FROM cleave.move WHERE state = 'failed'")
                .forEach(row -> history.report(Kind.ERROR, "a move failed: " + row));
        for (RouterProcess router : arena.routers()) {
            router.loggedErrors().forEach(line -> history.report(Kind.ERROR, router.name() + " logged " + line));
            try (AdminConnection admin = AdminConnection.open(router.url())) {
                admin.rows("SELECT * FROM cleave.verify()")
                        .forEach(row -> history.report(Kind.LEFTOVER, router.name() + " finds " + row));
            }
        }
    }

    private void awaitNone(String node, String query) throws InterruptedException {
        List<List<String>> rows = arena.node(node).rows(query);
        while (!rows.isEmpty() && history.now() < deadline) {
            Thread.sleep(200);
            rows = arena.node(node).rows(query);
        }
        rows.forEach(row -> history.report(Kind.LEFTOVER, node + " has " + row));
    }
}
