package dev.cleave.move;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** The rows and bytes that a pass has copied for each of its moves. One thread counts and another reads. */
final class Progress {
    private final List<Move> moves;
    private final AtomicLongArray rows;
    private final AtomicLongArray bytes;

    Progress(List<Leg> legs) {
        moves = legs.stream()
                .flatMap(leg -> leg.moves().stream())
                .sorted(comparing(move -> move.positions().lower()))
                .toList();
        rows = new AtomicLongArray(moves.size());
        bytes = new AtomicLongArray(moves.size());
    }

    /** In the order of their positions. */
    List<Move> moves() {
        return moves;
    }

    /** Hot. */
    void count(int move, int size) {
        rows.setRelease(move, rows.getPlain(move) + 1);
        bytes.setRelease(move, bytes.getPlain(move) + size);
    }

    /** Each move's id, rows and bytes, for a VALUES list. */
    String values() {
        return IntStream.range(0, moves.size())
                .mapToObj(i -> "(%d, %d, %d)".formatted(moves.get(i).id(), rows.get(i), bytes.get(i)))
                .collect(joining(", "));
    }
}
