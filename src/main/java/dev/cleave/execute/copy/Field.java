package dev.cleave.execute.copy;

/**
 * One field of a row.
 *
 * @param start where it lies among the row's bytes, up to {@code end}
 * @param value of a {@link Kind#VALUE}: without quotes and escapes and in UTF-8, or in its type's binary format
 */
record Field(Kind kind, int start, int end, byte[] value) {
    enum Kind {
        VALUE,
        NULL,
        DEFAULT,
        /** The row is too short or malformed, so a node will reject it. */
        UNREADABLE
    }

    static final Field UNREADABLE = of(Kind.UNREADABLE, 0, 0);

    static Field of(Kind kind, int start, int end) {
        return new Field(kind, start, end, new byte[0]);
    }
}
