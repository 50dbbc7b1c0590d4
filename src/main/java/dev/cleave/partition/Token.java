package dev.cleave.partition;

import java.nio.ByteBuffer;

/**
 * PostgreSQL's extended hashes. They are Bob Jenkins's lookup3 with a starting state of PostgreSQL's own,
 * as a little-endian server computes them.
 */
public final class Token {
    /** The token of a NULL key. */
    public static final long NULL = 0;

    private static final int START = 0x9e3779b9 + 3_923_095;
    private static final int BLOCK = 12;

    private Token() {}

    /** Equals {@code hashint8extended}, and so the hashes of the narrower integers too. Hot. */
    public static long ofLong(long value, long seed) {
        int high = (int) (value >> 32);
        int folded = (int) value ^ (value < 0 ? ~high : high);
        if (seed != 0) {
            return ofBytes(
                    ByteBuffer.allocate(Integer.BYTES)
                            .putInt(Integer.reverseBytes(folded))
                            .array(),
                    seed);
        }
        int start = START + Integer.BYTES;
        return finish(start + folded, start, start);
    }

    /** Equals {@code hashtextextended} of a text's bytes and {@code uuid_hash_extended} of a UUID's. Hot. */
    public static long ofBytes(byte[] bytes, long seed) {
        int a = START + bytes.length;
        int b = a;
        int c = a;
        // A seed other than 0 is a block of its own, before the first.
        int at = seed == 0 ? 0 : -BLOCK;
        for (; bytes.length - at >= BLOCK; at += BLOCK) {
            a += at < 0 ? (int) (seed >> 32) : word(bytes, at);
            b += at < 0 ? (int) seed : word(bytes, at + 4);
            c += at < 0 ? 0 : word(bytes, at + 8);
            a = stir(a, c, 4);
            c += b;
            b = stir(b, a, 6);
            a += c;
            c = stir(c, b, 8);
            b += a;
            a = stir(a, c, 16);
            c += b;
            b = stir(b, a, 19);
            a += c;
            c = stir(c, b, 4);
            b += a;
        }
        // The last block has at most 11 bytes, and its third word leaves the lowest byte free.
        return finish(a + word(bytes, at), b + word(bytes, at + 4), c + (word(bytes, at + 8) << 8));
    }

    /** Four bytes in little-endian order, with zeros past the end. */
    private static int word(byte[] bytes, int from) {
        int word = 0;
        for (int i = Math.min(from + 4, bytes.length) - 1; i >= from; i--) {
            word = (word << 8) | (bytes[i] & 0xff);
        }
        return word;
    }

    private static long finish(int a, int b, int c) {
        c = fold(c, b, 14);
        a = fold(a, c, 11);
        b = fold(b, a, 25);
        c = fold(c, b, 16);
        a = fold(a, c, 4);
        b = fold(b, a, 14);
        c = fold(c, b, 24);
        return ((long) b << 32) | Integer.toUnsignedLong(c);
    }

    private static int stir(int into, int from, int distance) {
        return (into - from) ^ Integer.rotateLeft(from, distance);
    }

    private static int fold(int into, int from, int distance) {
        return (into ^ from) - Integer.rotateLeft(from, distance);
    }
}
