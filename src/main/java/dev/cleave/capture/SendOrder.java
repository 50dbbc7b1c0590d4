package dev.cleave.capture;

import dev.cleave.node.NodeSql;
import java.util.List;
import java.util.Objects;

/** Keeps the messages that moved keys will send behind those that they have sent. See {@code outbox/order.sql}. */
public final class SendOrder {
    private SendOrder() {}

    /** While the keys' rows cannot be written, and before they change hands. */
    public static void handOver(List<? extends NodeSql> sources, List<? extends NodeSql> targets) {
        sources.stream()
                .map(source -> source.value("SELECT cleave.generation_to_follow()"))
                .filter(Objects::nonNull)
                .mapToLong(Long::parseLong)
                .max()
                .ifPresent(latest ->
                        targets.forEach(target -> target.run("CALL cleave.follow_generation(" + latest + ")")));
    }
}
