package dev.cleave.plan;

import dev.cleave.partition.KeyValue;
import java.util.List;
import java.util.function.IntFunction;

/** Hears of the keys that only a node could work out, so that they count as load like any others. No plan depends on it. */
public interface Findings {
    Findings UNHEARD = new Findings() {};

    /** The statement's parameters, with what a node has said of its other values. */
    default void answered(Parameters parameters) {}

    /** The keys of the rows that the statement inserts. */
    default void stored(int rows, IntFunction<List<KeyValue>> keyOfRow) {}
}
