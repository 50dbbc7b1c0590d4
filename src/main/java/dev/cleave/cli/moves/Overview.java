package dev.cleave.cli.moves;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Figures;
import dev.cleave.cli.client.Table;
import dev.cleave.cli.client.Table.Column;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Moves at a glance: before, during and after. */
public final class Overview {
    /** Only tokens are spread evenly, so only they tell what share of the keys a move takes. */
    private static final String PLAN = """
            SELECT keyspace, source, target,
              coalesce(round(sum(last_token::numeric - first_token + 1) * 100 / 2::numeric ^ 64, 1) || '%%',
                count(*) || CASE count(*) WHEN 1 THEN ' range' ELSE ' ranges' END) || coalesce(' in ' || zone, ''),
              coalesce(sum(bytes), 0)::bigint
            FROM cleave.%s GROUP BY 1, 2, 3, zone ORDER BY 1, 2, 3, zone""";

    private Overview() {}

    /** What a rebalance would move now. */
    public static Table plan(Client client) {
        return plan(client, "rebalance_plan");
    }

    public static Table planByLoad(Client client) {
        return plan(client, "rebalance_plan_by_load");
    }

    private static Table plan(Client client, String view) {
        return new Table(
                List.of(text("keyspace"), text("from"), text("to"), number("of its keys"), number("estimated size")),
                client.run(PLAN.formatted(view)).rows().stream()
                        .map(row -> List.of(
                                row.get(0),
                                row.get(1),
                                row.get(2),
                                row.get(3),
                                Figures.size(Long.parseLong(row.get(4)))))
                        .toList());
    }

    /** A row for each flow, because a ring moves hundreds of arcs between two nodes. */
    public static Table progress(List<Move> moves) {
        return new Table(
                List.of(
                        text("id"),
                        text("keyspace"),
                        text("from"),
                        text("to"),
                        text("state"),
                        number("rows"),
                        number("copied"),
                        number("expected"),
                        text("remark")),
                Flow.of(moves).stream()
                        .map(flow -> List.of(
                                flow.ids(),
                                flow.leader().keyspace(),
                                flow.leader().source(),
                                flow.leader().target(),
                                flow.state(),
                                Figures.count(flow.sum(Move::rows)),
                                Figures.size(flow.sum(Move::bytes)),
                                Figures.size(flow.sum(Move::expectedBytes)),
                                flow.reason()))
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

    /** A sentence for the failed moves of each flow, and one for its cancelled ones. */
    public static List<String> failures(List<Move> moves) {
        return Stream.of("failed", "cancelled")
                .flatMap(state -> Flow.of(moves.stream()
                                .filter(move -> move.state().equals(state))
                                .toList())
                        .stream())
                .map(Overview::failure)
                .toList();
    }

    private static String failure(Flow flow) {
        String end = flow.state().equals("failed")
                ? "failed"
                : flow.moves().size() == 1 ? "was cancelled" : "were cancelled";
        return "move %s (%s) %s%s"
                .formatted(flow.ids(), flow.route(), end, flow.reason().isEmpty() ? "" : ": " + flow.reason());
    }

    private static Column text(String name) {
        return new Column(name, false);
    }

    private static Column number(String name) {
        return new Column(name, true);
    }
}
