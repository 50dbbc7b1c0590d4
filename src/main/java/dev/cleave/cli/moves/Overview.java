package dev.cleave.cli.moves;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Figures;
import dev.cleave.cli.client.Table;
import dev.cleave.cli.client.Table.Column;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;

/** Moves at a glance: before, during and after. */
public final class Overview {
    private static final String PLAN = """
            SELECT keyspace, source, target,
              round(sum(last_token::numeric - first_token + 1) * 100 / 2::numeric ^ 64, 1), coalesce(sum(bytes), 0)::bigint
            FROM cleave.rebalance_plan GROUP BY 1, 2, 3 ORDER BY 1, 2, 3""";

    private Overview() {}

    /** What a rebalance would move now. */
    public static Table plan(Client client) {
        return new Table(
                List.of(text("keyspace"), text("from"), text("to"), number("of its keys"), number("estimated size")),
                client.run(PLAN).rows().stream()
                        .map(row -> List.of(
                                row.get(0),
                                row.get(1),
                                row.get(2),
                                row.get(3) + "%",
                                Figures.size(Long.parseLong(row.get(4)))))
                        .toList());
    }

    public static Table progress(List<Move> moves) {
        return new Table(
                List.of(
                        number("id"),
                        text("keyspace"),
                        text("from"),
                        text("to"),
                        text("state"),
                        number("rows"),
                        number("copied"),
                        number("expected"),
                        text("remark")),
                moves.stream()
                        .map(move -> List.of(
                                Long.toString(move.id()),
                                move.keyspace(),
                                move.source(),
                                move.target(),
                                move.state(),
                                Figures.count(move.rows()),
                                Figures.size(move.bytes()),
                                Figures.size(move.expectedBytes()),
                                move.remark()))
                        .toList());
    }

    /** Such as "1,000 rows (64.0 kB)", of those that arrived. */
    public static String moved(List<Move> moves) {
        List<Move> arrived = moves.stream().filter(Move::hasArrived).toList();
        return Figures.counted(arrived.stream().mapToLong(Move::rows).sum(), "row") + " ("
                + Figures.size(arrived.stream().mapToLong(Move::bytes).sum()) + ")";
    }

    public static Duration longestPause(List<Move> moves) {
        return moves.stream().map(Move::pause).max(Comparator.naturalOrder()).orElse(Duration.ZERO);
    }

    /** A sentence for each move that failed or was cancelled. */
    public static List<String> failures(List<Move> moves) {
        return moves.stream()
                .filter(Move::wasGivenUp)
                .map(move -> "move %d (%s) %s%s"
                        .formatted(
                                move.id(),
                                move.route(),
                                move.state().equals("failed") ? "failed" : "was cancelled",
                                move.remark().isEmpty() ? "" : ": " + Table.oneLine(move.remark())))
                .toList();
    }

    private static Column text(String name) {
        return new Column(name, false);
    }

    private static Column number(String name) {
        return new Column(name, true);
    }
}
