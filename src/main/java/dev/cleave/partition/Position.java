package dev.cleave.partition;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A place in a keyspace: that of a key, or a boundary between keys. It is a string of bytes, ordered as a node orders
 * {@code bytea}, so one interval type serves every scheme. Immutable.
 */
public final class Position implements Comparable<Position> {
    /** Comes before all others. */
    public static final Position START = new Position(new byte[0]);

    private final byte[] bytes;

    /** Takes the array over. */
    Position(byte[] bytes) {
        this.bytes = bytes;
    }

    /** From the bytea that a node computed. Takes the array over. */
    public static Position of(byte[] bytes) {
        return new Position(bytes);
    }

    /** Eight bytes that sort as the signed number does. */
    public static Position ofToken(long token) {
        return new Position(
                ByteBuffer.allocate(Long.BYTES).putLong(token ^ Long.MIN_VALUE).array());
    }

    /** One byte: a salt's bucket, or a list's group. */
    public static Position ofIndex(int index) {
        return new Position(new byte[] {(byte) index});
    }

    public static Position ofHex(String hex) {
        return new Position(HexFormat.of().parseHex(hex));
    }

    public String hex() {
        return HexFormat.of().formatHex(bytes);
    }

    /** The inverse of {@link #ofToken}. Missing bytes count as zeros, and further ones are ignored. */
    public long token() {
        long token = 0;
        for (int i = 0; i < Long.BYTES; i++) {
            token = (token << 8) | (i < bytes.length ? bytes[i] & 0xff : 0);
        }
        return token ^ Long.MIN_VALUE;
    }

    /** The inverse of {@link #ofIndex}, and 0 at the start. Further bytes are ignored. */
    public int index() {
        return bytes.length == 0 ? 0 : bytes[0] & 0xff;
    }

    /** What follows the {@link #index}. */
    public Position rest() {
        return bytes.length == 0 ? this : new Position(Arrays.copyOfRange(bytes, 1, bytes.length));
    }

    /** Its first bytes, if it has more. */
    public Position cut(int length) {
        return bytes.length <= length ? this : new Position(Arrays.copyOf(bytes, length));
    }

    public Position then(Position rest) {
        byte[] both = Arrays.copyOf(bytes, bytes.length + rest.bytes.length);
        System.arraycopy(rest.bytes, 0, both, bytes.length, rest.bytes.length);
        return new Position(both);
    }

    /** The next position of the same length, before which lie all that start with this one; null if there is none. */
    public @Nullable Position next() {
        byte[] next = bytes.clone();
        for (int i = next.length - 1; i >= 0; i--) {
            if (++next[i] != 0) {
                return new Position(next);
            }
        }
        return null;
    }

    @Override
    public int compareTo(Position other) {
        return Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Position that && Arrays.equals(bytes, that.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    @Override
    public String toString() {
        return hex();
    }
}
