package dev.cleave.cli.moves;

import static java.util.stream.Collectors.joining;

import dev.cleave.cli.client.Client;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** Follows the moves that were on their way when it was made, and all that are planned later. */
public final class Watch {
    private static final Duration INTERVAL = Duration.ofMillis(200);

    private final Client client;
    private final String condition;

    public Watch(Client client) {
        this.client = client;
        String last =
                client.run("SELECT coalesce(max(id), 0) FROM cleave.moves").value();
        this.condition = "id > " + last
                + Move.open(client).stream()
                        .filter(move -> !move.hasArrived())
                        .map(move -> Long.toString(move.id()))
                        .collect(joining(",", " OR id = ANY ('{", "}')"));
    }

    public List<Move> moves() {
        return Move.where(client, condition);
    }

    /**
     * Shows the moves until all have got far enough, and returns them as they then are.
     *
     * @throws CancellationException once a stop is requested
     */
    public List<Move> until(Predicate<Move> farEnough, Display display, BooleanSupplier stopRequested) {
        while (!stopRequested.getAsBoolean()) {
            List<Move> moves = moves();
            display.show(Flow.of(moves));
            if (moves.stream().allMatch(farEnough)) {
                return moves;
            }
            LockSupport.parkNanos(INTERVAL.toNanos());
        }
        throw new CancellationException();
    }
}
