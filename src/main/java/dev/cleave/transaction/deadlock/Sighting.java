package dev.cleave.transaction.deadlock;

import static java.util.stream.Collectors.toSet;

import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * All the waits that one look at the cluster found.
 *
 * @param rounds how many postings each other router had made, read after all the rest
 */
record Sighting(Set<ClientWait> clients, Set<LockWait> locks, Map<UUID, Long> rounds) {
    /** A router makes each posting from a fresh look, after it has committed the one before. */
    private static final int ROUNDS_UNTIL_FRESH = 2;

    Map<ClientWait, String> victims() {
        return new WaitGraph(clients, locks).victims();
    }

    /** The waits that an earlier look had found too. */
    Sighting alsoIn(Sighting earlier) {
        return new Sighting(
                clients.stream().filter(earlier.clients::contains).collect(toSet()),
                locks.stream().filter(earlier.locks::contains).collect(toSet()),
                rounds);
    }

    /** The waits that certainly all held when the earlier look ended. */
    Sighting provenBy(Sighting earlier) {
        Sighting both = alsoIn(earlier);
        return new Sighting(
                both.clients.stream()
                        .filter(client -> isFresh(client.router(), earlier))
                        .collect(toSet()),
                both.locks,
                rounds);
    }

    private boolean isFresh(UUID router, Sighting earlier) {
        Long then = earlier.rounds.get(router);
        return then == null || rounds.getOrDefault(router, 0L) >= then + ROUNDS_UNTIL_FRESH;
    }
}
