package dev.cleave.execute;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Effect;
import dev.cleave.plan.reach.Counters;
import dev.cleave.transaction.Transaction;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Chooses the node for a statement that any node could run. */
final class Preference {
    private Preference() {}

    /** It gives the same answer until the transaction has done more. This is the hot path. */
    static String nodeFor(Shape shape, Context context) {
        Cluster cluster = shape.epoch().cluster();
        return shape.routing().effects().has(Effect.COUNTS)
                ? nodeForAdd(cluster, context)
                : context.transaction().preferredNode(cluster);
    }

    /** An add goes where the transaction has written, or else read. Transactions that begin with one take turns. */
    private static String nodeForAdd(Cluster cluster, Context context) {
        Transaction transaction = context.transaction();
        List<String> owners = cluster.nodes().stream()
                .filter(node -> Counters.ownsPartitions(cluster, node))
                .toList();
        if (transaction.firstNode() == null && !owners.isEmpty()) {
            return owners.get(Math.floorMod(context.session().process() + transaction.number(), owners.size()));
        }
        return Stream.of(transaction.ending().writingNode(), transaction.latestNode())
                .filter(Objects::nonNull)
                .filter(node -> node.equals(Cluster.HOME) || owners.contains(node))
                .findFirst()
                .orElse(Cluster.HOME);
    }
}
