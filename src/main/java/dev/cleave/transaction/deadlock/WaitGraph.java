package dev.cleave.transaction.deadlock;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.cleave.node.ServerProcess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Who waits for whom. A process needs all its blockers to move, and a client all its processes. A client that waits for a
 * pool needs just one of the pool's users to move, so there a cycle alone is no deadlock.
 */
final class WaitGraph {
    private static final int MAX_LINES = 20;

    /** A process, a client or a pool. */
    private static final class Vertex {
        /** Each with a sentence for the client, or with none. */
        final Map<Vertex, String> needs = new LinkedHashMap<>();

        final List<Vertex> neededBy = new ArrayList<>();
        boolean needsJustOne;
        long since;

        void need(Vertex other, String sentence) {
            if (needs.putIfAbsent(other, sentence) == null) {
                other.neededBy.add(this);
            }
        }
    }

    private final List<Vertex> all = new ArrayList<>();
    private final Map<ServerProcess, Vertex> processes = new HashMap<>();
    private final Map<ClientWait, Vertex> clients = new HashMap<>();
    private final Map<ServerProcess, Vertex> owners = new HashMap<>();
    private final Map<Set<ServerProcess>, Vertex> pools = new HashMap<>();

    WaitGraph(Collection<ClientWait> clientWaits, Collection<LockWait> lockWaits) {
        for (ClientWait client : clientWaits) {
            Vertex vertex = vertex();
            clients.put(client, vertex);
            client.processes().forEach(process -> owners.put(process, vertex));
        }
        lockWaits.forEach(this::add);
        clients.forEach(this::add);
    }

    /** Each client whose wait closed a deadlock, with the story of that deadlock. */
    Map<ClientWait, String> victims() {
        Set<Vertex> present = stuck(all);
        List<ClientWait> suspects = clients.keySet().stream()
                .filter(client -> present.contains(vertexOf(client)))
                .sorted(comparingLong((ClientWait client) -> vertexOf(client).since)
                        .thenComparing(ClientWait::router)
                        .thenComparingLong(ClientWait::number))
                .toList();
        suspects.forEach(client -> present.remove(vertexOf(client)));
        // What is stuck without any client lies within one node, which sees to it.
        present.removeAll(stuck(present));
        Map<ClientWait, String> victims = new HashMap<>();
        for (ClientWait client : suspects) {
            Vertex vertex = vertexOf(client);
            present.add(vertex);
            Set<Vertex> stuck = stuck(present);
            if (!stuck.isEmpty()) {
                victims.put(client, story(vertex, stuck));
                present.remove(vertex);
                // Its processes stop waiting too.
                vertex.needs.keySet().stream()
                        .filter(need -> !need.needsJustOne)
                        .forEach(present::remove);
            }
        }
        return victims;
    }

    private void add(LockWait wait) {
        Vertex waiter = vertexOf(wait.waiter());
        waiter.since = Math.max(waiter.since, wait.since());
        String sentence = "On node \"%s\", process %d waits for %s; blocked by process %d."
                .formatted(
                        wait.waiter().node(),
                        wait.waiter().pid(),
                        wait.lock(),
                        wait.blocker().pid());
        waiter.need(vertexOf(wait.blocker()), sentence);
        Vertex owner = owners.get(wait.blocker());
        if (owner != null && wait.blockerRests()) {
            waiter.need(owner, sentence);
        }
    }

    private void add(ClientWait client, Vertex vertex) {
        for (ServerProcess process : client.processes()) {
            vertex.need(vertexOf(process), "");
            vertex.since = Math.max(vertex.since, vertexOf(process).since);
        }
        if (!client.pool().isEmpty()) {
            vertex.since = Math.max(vertex.since, client.since());
            vertex.need(
                    pools.computeIfAbsent(client.pool(), this::pool),
                    "In the router, a client waits for a connection to node \"%s\"; all %d of its pool are blocked."
                            .formatted(
                                    client.pool().iterator().next().node(),
                                    client.pool().size()));
        }
    }

    private Vertex pool(Set<ServerProcess> members) {
        Vertex pool = vertex();
        pool.needsJustOne = true;
        members.forEach(member -> pool.need(owners.getOrDefault(member, vertexOf(member)), ""));
        return pool;
    }

    /** Those that can never move, even if all the others do. */
    private static Set<Vertex> stuck(Collection<Vertex> among) {
        Set<Vertex> stuck = new HashSet<>(among);
        Map<Vertex, Integer> obstacles = new HashMap<>();
        Deque<Vertex> moving = new ArrayDeque<>();
        for (Vertex vertex : among) {
            int count =
                    (int) vertex.needs.keySet().stream().filter(stuck::contains).count();
            obstacles.put(vertex, count);
            if (count == 0 || (vertex.needsJustOne && count < vertex.needs.size())) {
                moving.add(vertex);
            }
        }
        while (!moving.isEmpty()) {
            Vertex vertex = moving.remove();
            if (stuck.remove(vertex)) {
                for (Vertex waiter : vertex.neededBy) {
                    if (stuck.contains(waiter)
                            && (obstacles.merge(waiter, -1, Integer::sum) == 0 || waiter.needsJustOne)) {
                        moving.add(waiter);
                    }
                }
            }
        }
        return stuck;
    }

    /** Nothing was stuck before the victim came, so every path among the stuck leads back to it. */
    private static String story(Vertex victim, Set<Vertex> stuck) {
        List<String> lines = new ArrayList<>();
        Set<Vertex> seen = new HashSet<>();
        for (Vertex at = victim; seen.add(at) && lines.size() < MAX_LINES; ) {
            Map.Entry<Vertex, String> next = at.needs.entrySet().stream()
                    .filter(need -> stuck.contains(need.getKey()))
                    .min(comparingLong(need ->
                            seen.contains(need.getKey()) && !need.getKey().equals(victim) ? 1 : 0))
                    .orElseThrow();
            if (!next.getValue().isEmpty()) {
                lines.add(next.getValue());
            }
            at = next.getKey();
        }
        return String.join("\n", lines);
    }

    private Vertex vertexOf(ServerProcess process) {
        return processes.computeIfAbsent(process, key -> vertex());
    }

    private Vertex vertexOf(ClientWait client) {
        return requireNonNull(clients.get(client));
    }

    private Vertex vertex() {
        Vertex vertex = new Vertex();
        all.add(vertex);
        return vertex;
    }
}
