package dev.cleave.cli.simulate;

/** A way to spread rows over nodes. */
interface Layout {
    /** The node of each row, as a number from 0, before and after a change. */
    record Owners(int[] before, int[] after) {}

    String name();

    Owners change(Keys keys, int nodes, int to);
}
