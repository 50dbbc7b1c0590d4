package dev.cleave.cli.moves;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.cleave.cli.client.Figures;
import dev.cleave.cli.client.Table;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.ToLongFunction;

/** The moves of one keyspace from one node to another, which are shown as one. */
public record Flow(String route, List<Move> moves) {
    /** A flow is in the first of these states that any of its moves is in. */
    private static final List<String> STATES =
            List.of("abandoning", "copying", "catching_up", "planned", "failed", "cancelled", "cleaning", "done");

    static List<Flow> of(List<Move> moves) {
        return moves.stream().collect(groupingBy(Move::route, LinkedHashMap::new, toList())).entrySet().stream()
                .map(entry -> new Flow(entry.getKey(), entry.getValue()))
                .toList();
    }

    /** The bytes that were expected are an estimate, so only arrival makes it 100. */
    int percent() {
        if (moves.stream().allMatch(Move::hasArrived)) {
            return 100;
        }
        long total = sum(move -> move.hasArrived() ? move.bytes() : Math.max(move.bytes(), move.expectedBytes()));
        return total == 0 ? 0 : (int) Math.min(99, 100.0 * sum(Move::bytes) / total);
    }

    String state() {
        return leader().state().replace('_', ' ');
    }

    /** What it waits for or why it failed, in parentheses; or nothing. */
    String remark() {
        return reason().isEmpty() ? "" : " (" + reason() + ")";
    }

    /** The same, bare. */
    String reason() {
        return moves.stream()
                .filter(move ->
                        move.state().equals(leader().state()) && !move.remark().isEmpty())
                .map(move -> Table.oneLine(move.remark()))
                .findFirst()
                .orElse("");
    }

    String figures() {
        String copied = Figures.counted(sum(Move::rows), "row") + ", " + Figures.size(sum(Move::bytes));
        long rate = sum(move -> move.state().equals("copying") ? move.rate() : 0);
        if (rate == 0) {
            return copied;
        }
        long left = sum(move -> move.isSettled() ? 0 : Math.max(0, move.expectedBytes() - move.bytes()));
        return copied + ", " + Figures.size(rate) + "/s"
                + (left < rate ? "" : ", " + Figures.time(Duration.ofMillis(1000 * left / rate)) + " left");
    }

    /** "7", or "7 and 255 more". */
    String ids() {
        return moves.get(0).id() + (moves.size() == 1 ? "" : " and " + Figures.count(moves.size() - 1L) + " more");
    }

    boolean isActive() {
        return moves.stream()
                .anyMatch(move -> !move.isSettled() && !move.state().equals("planned"));
    }

    Move leader() {
        return moves.stream()
                .min(Comparator.comparing(move -> STATES.indexOf(move.state())))
                .orElseThrow();
    }

    long sum(ToLongFunction<Move> figure) {
        return moves.stream().mapToLong(figure).sum();
    }
}
