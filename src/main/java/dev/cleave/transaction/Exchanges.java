package dev.cleave.transaction;

import dev.cleave.error.SqlError;
import dev.cleave.node.NodeConnection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One statement on each of several participants, sent to all before any answer is awaited. */
record Exchanges(Map<Participant, @Nullable String> values, Map<Participant, SqlError> failures) {
    static Exchanges run(List<Participant> participants, Function<Participant, String> sql) {
        participants.forEach(participant -> participant.connection.query(sql.apply(participant)));
        Exchanges outcome = new Exchanges(new LinkedHashMap<>(), new LinkedHashMap<>());
        for (Participant participant : participants) {
            try {
                outcome.values.put(participant, firstValue(participant.connection));
            } catch (SqlError error) {
                outcome.failures.put(participant, error);
            }
        }
        return outcome;
    }

    Exchanges orThrow() {
        if (!failures.isEmpty()) {
            throw failures.values().iterator().next();
        }
        return this;
    }

    private static @Nullable String firstValue(NodeConnection connection) {
        List<List<@Nullable String>> rows = connection.finish();
        return rows.isEmpty() ? null : rows.get(0).get(0);
    }
}
