package dev.cleave.execute.rows;

import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One input after another, or first in turns that are given. */
public final class Concatenated extends Combining {
    private final Iterator<Integer> turns;
    private int current;

    /** @param turns for each of the first rows, the input that it comes from; one that has run out is passed over */
    public Concatenated(List<Rows> inputs, List<Integer> turns) {
        super(inputs);
        this.turns = turns.iterator();
    }

    @Override
    public byte @Nullable [] next() {
        while (turns.hasNext()) {
            byte[] row = inputs.get(turns.next()).next();
            if (row != null) {
                return row;
            }
        }
        for (; current < inputs.size(); current++) {
            byte[] row = inputs.get(current).next();
            if (row != null) {
                return row;
            }
        }
        return null;
    }
}
