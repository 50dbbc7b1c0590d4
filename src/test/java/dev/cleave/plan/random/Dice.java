package dev.cleave.plan.random;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/**
 * The choices that make one statement. Any roll can be <i>muted</i>, which makes it 0, and 0 is always the simplest
 * choice. Each part of the statement has rolls of its own, so that muting one leaves the other parts as they were.
 */
final class Dice {
    private final Set<Long> muted;
    private final List<Long> loud = new ArrayList<>();
    private SplittableRandom rolls;
    private SplittableRandom parts;
    private boolean silent;

    Dice(long seed, Set<Long> muted) {
        this.muted = muted;
        rolls = new SplittableRandom(seed);
        parts = rolls.split();
    }

    /** The rolls and parts that could still be muted, each before those inside it. */
    List<Long> loud() {
        return loud;
    }

    <T> T part(Supplier<T> maker) {
        SplittableRandom outerRolls = rolls;
        SplittableRandom outerParts = parts;
        boolean wasSilent = silent;
        long id = parts.nextLong();
        rolls = new SplittableRandom(id);
        parts = rolls.split();
        silent = !sounds(id);
        T made = maker.get();
        rolls = outerRolls;
        parts = outerParts;
        silent = wasSilent;
        return made;
    }

    int roll(int sides) {
        long id = rolls.nextLong();
        int value = Math.floorMod(id, sides);
        return value > 0 && sounds(id) ? value : 0;
    }

    boolean oneIn(int times) {
        return roll(times) == times - 1;
    }

    <T> T pick(List<T> choices) {
        return choices.get(roll(choices.size()));
    }

    String pick(String... choices) {
        return pick(List.of(choices));
    }

    private boolean sounds(long id) {
        return !silent && !muted.contains(id) && loud.add(id);
    }
}
