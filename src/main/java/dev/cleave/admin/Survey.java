package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.cleave.balance.Member;
import dev.cleave.balance.Rebalancer;
import dev.cleave.balance.Transfer;
import dev.cleave.catalog.ClusterReader;
import dev.cleave.model.Keyspace;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import dev.cleave.partition.Slots;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the map and the weights, measures the keyspaces, and says what should change. It changes nothing. */
final class Survey {
    /** One interval that is to move. The names are those of the view {@code rebalance_plan}. */
    record Move(String keyspace, Interval positions, String source, String target, long bytes) {}

    /** The placement that a keyspace should have, which differs from the one that it has. */
    record Change(Keyspace keyspace, Sizes sizes, Placement wanted) {
        List<Move> moves() {
            return Transfer.between(keyspace.placement(), wanted, sizes).stream()
                    .map(t -> new Move(keyspace.name(), t.interval(), t.source(), t.target(), t.bytes()))
                    .toList();
        }
    }

    private interface Goal {
        Placement of(Keyspace now, Sizes sizes);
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
        List<Member> nodes = nodes();
        return changes(
                keyspaces(),
                (now, sizes) -> Rebalancer.balance(now.function().scheme(), now.placement(), sizes, nodes));
    }

    List<Change> toDrain(String node) {
        home.run("CALL cleave.require_draining(" + literal(node) + ")");
        List<Member> nodes = nodes();
        List<Keyspace> present = keyspaces().stream()
                .filter(keyspace -> keyspace.placement().owners().contains(node))
                .toList();
        return changes(
                present,
                (now, sizes) -> Rebalancer.drain(now.function().scheme(), now.placement(), sizes, nodes, node));
    }

    List<Change> toMove(String keyspace, int slot, String target) {
        home.run("CALL cleave.require_node(%s); SELECT cleave.keyspace_named(%s)"
                .formatted(literal(target), literal(keyspace)));
        Placement.Run moved = new Placement.Run(Slots.firstToken(slot), Slots.lastToken(slot), target);
        List<Keyspace> named = keyspaces().stream()
                .filter(each -> each.name().equals(keyspace)
                        && !each.placement().with(moved).equals(each.placement()))
                .toList();
        return changes(named, (now, sizes) -> now.placement().with(moved));
    }

    private List<Change> changes(List<Keyspace> keyspaces, Goal goal) {
        List<Change> changes = new ArrayList<>();
        for (Keyspace keyspace : keyspaces) {
            Sizes sizes = measure(keyspace);
            Placement wanted = goal.of(keyspace, sizes);
            if (!wanted.equals(keyspace.placement())) {
                changes.add(new Change(keyspace, sizes, wanted));
            }
        }
        return changes;
    }

    private Sizes measure(Keyspace keyspace) {
        Map<Position, Long> bytes = new HashMap<>();
        for (String node : keyspace.placement().owners()) {
            String query = "SELECT slot, bytes FROM cleave.slot_sizes(%s, %s)"
                    .formatted(
                            literal(keyspace.name()),
                            literal(keyspace.placement().ownedBy(node).text()));
            for (List<@Nullable String> row : sql.on(node).rows(query)) {
                bytes.merge(
                        Position.ofToken(Slots.firstToken(Integer.parseInt(requireNonNull(row.get(0))))),
                        Long.valueOf(requireNonNull(row.get(1))),
                        Long::sum);
            }
        }
        return new Sizes(bytes);
    }

    private List<Keyspace> keyspaces() {
        return ClusterReader.keyspaces(home).stream()
                .sorted(comparing(Keyspace::name))
                .toList();
    }

    private List<Member> nodes() {
        home.run("CALL cleave.require_some_weight()");
        return home.rows("SELECT name, weight, zone FROM cleave.nodes").stream()
                .map(row -> new Member(
                        requireNonNull(row.get(0)), Double.parseDouble(requireNonNull(row.get(1))), row.get(2)))
                .toList();
    }
}
