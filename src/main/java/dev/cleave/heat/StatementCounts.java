package dev.cleave.heat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** One router's tallies, by the shapes of statements. */
public final class StatementCounts {
    /** Of all shapes together. */
    public record Totals(long calls, long nanos, long nodes) {
        Totals plus(Tally.Figures more) {
            return new Totals(calls + more.calls(), nanos + more.nanos(), nodes + more.nodes());
        }
    }

    /** Stands for the shapes for which there was no room. */
    public static final String OTHERS = "(other statements)";

    public static final int MAX_SHAPES = 5_000;

    private final Map<String, Tally> tallies = new ConcurrentHashMap<>();
    /** A thread may have been about to add to one as it was retired, so these are looked at once more. */
    private final List<Tally> retired = new ArrayList<>();

    /** What the store has accepted. */
    private Totals drained = new Totals(0, 0, 0);

    private volatile Totals totals = drained;

    /** Since the router started, as of the latest attempt to drain. */
    public Totals totals() {
        return totals;
    }

    /** The caller may keep it until it is retired. */
    public Tally tallyOf(String shape) {
        Tally known = tallies.get(shape);
        return known != null
                ? known
                : tallies.computeIfAbsent(tallies.size() < MAX_SHAPES ? shape : OTHERS, Tally::new);
    }

    /** Hands over what has been counted since the last time, if anything. If the store throws, that stays for the next. */
    public synchronized void drainTo(Consumer<List<Tally.Figures>> store) {
        List<Tally.Figures> taken = new ArrayList<>();
        retired.stream().filter(tally -> !tally.isEmpty()).forEach(tally -> taken.add(tally.take()));
        retired.clear();
        boolean crowded = tallies.size() > MAX_SHAPES / 2;
        tallies.forEach((shape, tally) -> {
            boolean idle = tally.isEmpty();
            if (!idle) {
                taken.add(tally.take());
            }
            // Those who were sent to the others get another chance of a tally of their own.
            if ((crowded && idle) || shape.equals(OTHERS)) {
                tallies.remove(shape);
                tally.retire();
                retired.add(tally);
            }
        });
        Totals now = drained;
        for (Tally.Figures figures : taken) {
            now = now.plus(figures);
        }
        totals = now;
        try {
            if (!taken.isEmpty()) {
                store.accept(taken);
            }
            drained = now;
        } catch (RuntimeException failure) {
            taken.forEach(figures -> tallyOf(figures.query()).putBack(figures));
            throw failure;
        }
    }
}
