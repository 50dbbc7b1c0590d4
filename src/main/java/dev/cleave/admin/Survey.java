package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.cleave.balance.Group;
import dev.cleave.balance.LoadBalancer;
import dev.cleave.balance.Member;
import dev.cleave.balance.Rebalancer;
import dev.cleave.balance.Transfer;
import dev.cleave.balance.Workload;
import dev.cleave.catalog.ClusterReader;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Keyspace;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the map and the nodes, measures the keyspaces, and says what should change. It changes nothing. */
final class Survey {
    /** How many keys the nodes report for a keyspace: so many between them, but no fewer than so many each. */
    private static final int KEYS = 32_768;

    private static final int LEAST_KEYS_A_NODE = 1024;

    /** One interval that is to move. The names are those of the view {@code rebalance_plan}. */
    record Move(String keyspace, Interval positions, String source, String target, long bytes) {}

    /** The placement that a keyspace should have, in which some position has another owner. */
    record Change(Keyspace keyspace, Sizes sizes, Placement wanted) {
        List<Move> moves() {
            return Transfer.between(keyspace.placement(), wanted, sizes).stream()
                    .map(t -> new Move(keyspace.name(), t.interval(), t.source(), t.target(), t.bytes()))
                    .toList();
        }
    }

    private final ClusterSql sql;
    private final NodeSql home;

    Survey(ClusterSql sql) {
        this.sql = sql;
        this.home = sql.on(HOME);
    }

    static List<Move> movesOf(List<Change> changes) {
        return changes.stream().flatMap(change -> change.moves().stream()).toList();
    }

    List<Change> toBalance() {
        return toSpread(null);
    }

    /** Only keyspaces that have requests are concerned, and only those that change are measured. */
    List<Change> toBalanceLoad() {
        List<Member> nodes = nodes();
        Map<String, Keyspace> keyspaces = new TreeMap<>();
        ClusterReader.keyspaces(home).forEach(keyspace -> keyspaces.put(keyspace.name(), keyspace));
        List<Workload> workloads = Workloads.read(home, keyspaces);
        if (workloads.isEmpty()) {
            sql.notice("cleave: no keyspace has had a request in the last ten seconds");
        }
        workloads.forEach(each -> requireNodesForZones(requireNonNull(keyspaces.get(each.keyspace())), nodes, null));
        Map<String, Sizes> measured = new HashMap<>();
        Function<String, Sizes> sizes = name ->
                measured.computeIfAbsent(name, absent -> measure(requireNonNull(keyspaces.get(name)), Intervals.ALL));
        Map<String, Placement> placements = LoadBalancer.balanceAll(workloads, sizes, nodes);
        List<Change> changes = new ArrayList<>();
        keyspaces.forEach((name, keyspace) -> {
            Placement wanted = placements.getOrDefault(name, keyspace.placement());
            if (!wanted.equals(keyspace.placement())) {
                changes.add(new Change(keyspace, sizes.apply(name), wanted));
            }
        });
        return changes;
    }

    List<Change> toDrain(String node) {
        home.run("CALL cleave.require_draining(" + literal(node) + ")");
        return toSpread(node);
    }

    /** The node must be in the positions' zone even if it already has them. */
    List<Change> toGive(String name, Interval positions, String target) {
        Keyspace keyspace = keyspace(name);
        home.run("CALL cleave.require_node(" + literal(target) + ")");
        requireInZone(keyspace, positions, target, nodes());
        return change(keyspace, keyspace.placement().with(positions, target));
    }

    /** One change, or none if no position would get another owner. */
    List<Change> change(Keyspace keyspace, Placement wanted) {
        List<Transfer> transfers = Transfer.between(keyspace.placement(), wanted, Sizes.NONE);
        List<Member> nodes = nodes();
        transfers.forEach(transfer -> requireInZone(keyspace, transfer.interval(), transfer.target(), nodes));
        return transfers.isEmpty()
                ? List.of()
                : List.of(new Change(keyspace, measure(keyspace, Intervals.ALL), wanted));
    }

    /** Only the owners of those positions are asked. */
    Sizes measure(Keyspace keyspace, Intervals within) {
        Map<String, List<Interval>> owned = within.parts().stream()
                .flatMap(part -> keyspace.placement().overlapping(part).stream())
                .collect(groupingBy(Partition::node, mapping(Partition::interval, toList())));
        Map<Position, Long> sample = new HashMap<>();
        owned.forEach((node, intervals) -> {
            String query = "SELECT key, bytes FROM cleave.sample_keys(%s, %s, %s, %d)"
                    .formatted(
                            literal(keyspace.name()),
                            literal(new Intervals(intervals).overlap(within).text()),
                            literal(intervals.stream()
                                    .map(each -> each.lower().hex())
                                    .collect(joining("\",\"", "{\"", "\"}"))),
                            Math.max(LEAST_KEYS_A_NODE, KEYS / owned.size()));
            for (List<@Nullable String> row : sql.on(node).rows(query)) {
                sample.merge(
                        Position.ofHex(requireNonNull(row.get(0))),
                        Long.valueOf(requireNonNull(row.get(1))),
                        Long::sum);
            }
        });
        return new Sizes(sample);
    }

    Keyspace keyspace(String name) {
        return ClusterReader.keyspaces(home).stream()
                .filter(keyspace -> keyspace.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new SqlError(
                                SqlState.UNDEFINED_OBJECT, "cleave: keyspace \"%s\" does not exist".formatted(name))
                        .withHint("See cleave.keyspaces."));
    }

    List<Member> nodes() {
        home.run("CALL cleave.require_some_weight()");
        return home.rows("SELECT name, weight, zone FROM cleave.nodes").stream()
                .map(row -> new Member(
                        requireNonNull(row.get(0)), Double.parseDouble(requireNonNull(row.get(1))), row.get(2)))
                .toList();
    }

    private List<Change> toSpread(@Nullable String drained) {
        List<Member> nodes = nodes();
        List<Keyspace> keyspaces = ClusterReader.keyspaces(home).stream()
                .filter(keyspace ->
                        drained == null || keyspace.placement().owners().contains(drained))
                .sorted(comparing(Keyspace::name))
                .toList();
        keyspaces.forEach(keyspace -> requireNodesForZones(keyspace, nodes, drained));
        List<Change> changes = new ArrayList<>();
        for (Keyspace keyspace : keyspaces) {
            Sizes sizes = measure(keyspace, Intervals.ALL);
            Placement now = keyspace.placement();
            Placement wanted = drained == null
                    ? Rebalancer.balance(keyspace.function().scheme(), now, sizes, nodes)
                    : Rebalancer.drain(keyspace.function().scheme(), now, sizes, nodes, drained);
            if (!wanted.equals(now)) {
                changes.add(new Change(keyspace, sizes, wanted));
            }
        }
        return changes;
    }

    private static void requireNodesForZones(Keyspace keyspace, List<Member> nodes, @Nullable String drained) {
        for (Group group : Group.of(keyspace.function().scheme())) {
            List<Member> inZone = nodes.stream().filter(group::admits).toList();
            if (group.isConcerned(keyspace.placement(), drained)
                    && inZone.stream().allMatch(node -> node.weight() == 0)) {
                throw new SqlError(
                                SqlState.NOT_IN_PREREQUISITE_STATE,
                                "cleave: zone \"%s\" of keyspace \"%s\" has no node%s"
                                        .formatted(
                                                group.zone(),
                                                keyspace.name(),
                                                inZone.isEmpty() ? "" : " with a weight above 0"))
                        .withHint(
                                "Add one with cleave.add_node, or give one the zone and a weight with cleave.alter_node.");
            }
        }
    }

    private static void requireInZone(Keyspace keyspace, Interval positions, String target, List<Member> nodes) {
        Group group = Group.at(positions.lower(), keyspace.function().scheme());
        if (nodes.stream().noneMatch(node -> node.name().equals(target) && group.admits(node))) {
            throw new SqlError(
                            SqlState.INVALID_PARAMETER_VALUE,
                            "cleave: node \"%s\" is not in zone \"%s\", where that part of keyspace \"%s\" must stay"
                                    .formatted(target, group.zone(), keyspace.name()))
                    .withHint("Choose a node of that zone: see cleave.nodes.");
        }
    }
}
