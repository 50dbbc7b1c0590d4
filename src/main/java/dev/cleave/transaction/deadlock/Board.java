package dev.cleave.transaction.deadlock;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Packed;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Where routers tell each other of their waiting clients: {@code cleave.wait} on home. */
final class Board {
    /** The row of a router that has died or is paused proves nothing meanwhile, as its round stands still. */
    private static final String POST = """
            BEGIN; SET LOCAL synchronous_commit = off;
            DELETE FROM cleave.wait WHERE router IN (
              SELECT router FROM cleave.wait WHERE posted_at < now() - interval '5 s' FOR UPDATE SKIP LOCKED);
            INSERT INTO cleave.wait VALUES (%1$s, %2$d, %3$s, now())
            ON CONFLICT (router) DO UPDATE SET round = excluded.round, clients = excluded.clients, posted_at = now();
            COMMIT;
            SELECT router, round, clients FROM cleave.wait WHERE router <> %1$s""";

    private final Canvass nodes;
    private final String router;
    private long round;
    private boolean posted;

    Board(Canvass nodes, UUID router) {
        this.nodes = nodes;
        this.router = literal(router.toString());
    }

    /** Posts this router's waits, and adds those of the others. While home is down there are no others. */
    Sighting exchange(Set<ClientWait> own, Set<LockWait> locks) {
        posted = true;
        String post = POST.formatted(router, round, literal(Packed.write(own)));
        List<List<@Nullable String>> others =
                nodes.ask(List.of(HOME), (home, sql) -> sql.rows(post)).get(HOME);
        if (others == null) {
            return new Sighting(own, locks, Map.of());
        }
        round++;
        Set<ClientWait> clients = new HashSet<>(own);
        Map<UUID, Long> rounds = new HashMap<>();
        for (List<@Nullable String> row : others) {
            rounds.put(UUID.fromString(requireNonNull(row.get(0))), Long.parseLong(requireNonNull(row.get(1))));
            clients.addAll(Packed.read(row.get(2), new TypeReference<List<ClientWait>>() {}));
        }
        return new Sighting(clients, locks, rounds);
    }

    void withdraw() {
        if (posted) {
            posted = false;
            nodes.tell(List.of(HOME), (home, sql) -> sql.run("DELETE FROM cleave.wait WHERE router = " + router));
        }
    }
}
