package dev.cleave.cli.simulate;

import dev.cleave.cli.client.Table;

/** A field of a file, and the line on which its row starts. */
record Cell(long line, String text) {
    private static final int LONGEST_SHOWN = 60;

    String quoted() {
        return quote(text);
    }

    /** Short, and safe to print. */
    static String quote(String text) {
        String shown = text.length() > LONGEST_SHOWN ? text.substring(0, LONGEST_SHOWN) + "..." : text;
        return "'" + Table.oneLine(shown) + "'";
    }
}
