package dev.cleave.partition;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;

/** The value of one column of a key, as PostgreSQL stores it. */
public sealed interface KeyValue {
    KeyValue NULL = new Null();

    /** The first byte of the {@link #ordered} form of every value but NULL. */
    byte PRESENT = 1;

    /** PostgreSQL's extended hash. The first column of a key has the seed 0, and each token seeds the next. Hot. */
    long token(long seed);

    /** Bytes that sort as the values do, with NULL last. No value's bytes start with those of another. */
    Position ordered();

    /** An integer of any width, or the days or microseconds since 2000-01-01. */
    record Whole(long value) implements KeyValue {
        @Override
        public long token(long seed) {
            return Token.ofLong(value, seed);
        }

        @Override
        public Position ordered() {
            return new Position(ByteBuffer.allocate(1 + Long.BYTES)
                    .put(PRESENT)
                    .putLong(value ^ Long.MIN_VALUE)
                    .array());
        }
    }

    /** A text in UTF-8, or a UUID. */
    record Bytes(byte[] value) implements KeyValue {
        @Override
        public long token(long seed) {
            return Token.ofBytes(value, seed);
        }

        /** The closing zero, which no text holds, sorts a text before those that extend it. */
        @Override
        public Position ordered() {
            return prefix().then(Position.ofIndex(0));
        }

        /** What the {@link #ordered} forms of this text and of all that extend it start with. */
        public Position prefix() {
            return new Position(ByteBuffer.allocate(1 + value.length)
                    .put(PRESENT)
                    .put(value)
                    .array());
        }

        /** What stands between the first opening brace and the next closing one, or all if nothing does. */
        Bytes tag() {
            int open = indexOf('{', 0);
            int close = indexOf('}', open + 1);
            return close < value.length && close > open + 1
                    ? new Bytes(Arrays.copyOfRange(value, open + 1, close))
                    : this;
        }

        private int indexOf(char wanted, int from) {
            int at = from;
            while (at < value.length && value[at] != wanted) {
                at++;
            }
            return at;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Bytes that && Arrays.equals(value, that.value);
        }

        @Override
        public int hashCode() {
            return Arrays.hashCode(value);
        }

        @Override
        public String toString() {
            return HexFormat.of().formatHex(value);
        }
    }

    record Null() implements KeyValue {
        @Override
        public long token(long seed) {
            return Token.NULL;
        }

        @Override
        public Position ordered() {
            return Position.ofIndex(0xff);
        }
    }
}
