package dev.cleave.cli.moves;

import dev.cleave.cli.client.Client;
import java.time.Duration;
import java.util.List;

/**
 * A row of {@code cleave.moves}.
 *
 * @param rate bytes a second
 * @param remark what it waits for, or why it failed; may be empty
 */
public record Move(
        long id,
        String keyspace,
        String source,
        String target,
        String state,
        long rows,
        long bytes,
        long expectedBytes,
        long rate,
        Duration pause,
        String remark) {
    private static final String QUERY = """
            SELECT id, keyspace, source, target, state, rows, bytes, expected_bytes, coalesce(rate, 0)::bigint,
              coalesce(extract(epoch FROM pause) * 1e9, 0)::bigint, remark
            FROM cleave.moves WHERE %s ORDER BY id""";

    /** Those that have not ended. */
    public static List<Move> open(Client client) {
        return where(client, "state NOT IN ('done', 'cancelled', 'failed')");
    }

    static List<Move> where(Client client, String condition) {
        return client.run(QUERY.formatted(condition)).rows().stream()
                .map(row -> new Move(
                        Long.parseLong(row.get(0)),
                        row.get(1),
                        row.get(2),
                        row.get(3),
                        row.get(4),
                        Long.parseLong(row.get(5)),
                        Long.parseLong(row.get(6)),
                        Long.parseLong(row.get(7)),
                        Long.parseLong(row.get(8)),
                        Duration.ofNanos(Long.parseLong(row.get(9))),
                        row.get(10)))
                .toList();
    }

    /** The target owns the rows, though the source may have yet to delete them. */
    public boolean hasArrived() {
        return state.equals("cleaning") || state.equals("done");
    }

    /** It failed or was cancelled, and the source still owns the rows. */
    public boolean wasGivenUp() {
        return state.equals("failed") || state.equals("cancelled");
    }

    public boolean isSettled() {
        return hasArrived() || wasGivenUp();
    }

    public boolean hasEnded() {
        return state.equals("done") || wasGivenUp();
    }

    String route() {
        return keyspace + ": " + source + " -> " + target;
    }
}
