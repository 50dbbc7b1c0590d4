package dev.cleave.capture;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;

import dev.cleave.catalog.Secret;
import dev.cleave.node.NodeSql;

/** Runs SQL on a client's connection with rights that only a router has. See {@code router-call.sql}. */
final class RouterCall {
    private RouterCall() {}

    /** A view of a node, which must be in a transaction block, whose every call is made for the given purpose. */
    static NodeSql on(NodeSql node, Secret secret, String purpose) {
        return sql -> {
            String nonce = requireNonNull(node.value("SELECT cleave.challenge()"));
            return node.rows("SELECT cleave.enter(%s, %s); %s; CALL cleave.leave(%s)"
                    .formatted(literal(purpose), literal(secret.sign(nonce + purpose)), sql, literal(nonce)));
        };
    }
}
