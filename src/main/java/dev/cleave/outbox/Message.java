package dev.cleave.outbox;

import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.partition.Position;
import dev.cleave.plan.reach.MessageCall;
import dev.cleave.sql.Quote;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code cleave.message}, without its payload.
 *
 * @param role null if it has been dropped
 * @param arguments those of the function that come before the payload
 */
record Message(
        UUID id,
        String queue,
        long generation,
        String number,
        int setbacks,
        @Nullable String role,
        String searchPath,
        int keyspace,
        Position position,
        String schema,
        String function,
        List<@Nullable String> arguments) {

    String sender() {
        if (role == null) {
            throw new SqlError(SqlState.UNDEFINED_OBJECT, "cleave: the role that sent the message has been dropped");
        }
        return role;
    }

    /** If the keyspace is gone any node will do, as the delivery is going to fail. */
    String target(Cluster cluster) {
        return cluster.keyspaces().values().stream()
                .filter(each -> each.id() == keyspace)
                .map(each -> each.placement().ownerOf(position))
                .findAny()
                .orElse(Cluster.HOME);
    }

    /** Its parameters are the position, the arguments and the payload. */
    String statement() {
        String parameters = IntStream.rangeClosed(2, arguments.size() + 2)
                .mapToObj(n -> "$" + n)
                .collect(joining(", ", "(", ")"));
        return MessageCall.statement(keyspace, Quote.qualified(schema, function) + parameters);
    }
}
