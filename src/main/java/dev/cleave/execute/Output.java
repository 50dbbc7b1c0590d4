package dev.cleave.execute;

import dev.cleave.wire.Formats;

/**
 * Where the rows of a step go: to the client, or into a later step.
 *
 * @param columns their number, or -1 if it is not known in advance
 * @param paged whether the client may leave them half read
 * @param limited whether a LIMIT may give up the rest of them
 * @param last whether they are the statement's result as they come
 */
record Output(Formats formats, int columns, boolean paged, boolean limited, boolean last) {
    static final Output BINARY = new Output(Formats.BINARY, -1, false, false, false);
    static final Output TEXT = new Output(Formats.TEXT, -1, false, false, false);

    Output underLimit() {
        return new Output(formats, columns, paged, true, false);
    }

    /** For a step that is always read to its end. */
    Output whole() {
        return new Output(formats, columns, false, false, false);
    }

    Output in(Formats others) {
        return new Output(others, -1, paged, limited, false);
    }
}
