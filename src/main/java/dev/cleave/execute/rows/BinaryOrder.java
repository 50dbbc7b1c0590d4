package dev.cleave.execute.rows;

import dev.cleave.plan.Plan.Ordering;
import java.nio.ByteBuffer;

/** Orders values in PostgreSQL's binary formats as PostgreSQL does. */
final class BinaryOrder {
    private BinaryOrder() {}

    static int compare(Ordering ordering, ByteBuffer a, ByteBuffer b) {
        return switch (ordering) {
            case INTEGER -> Long.compare(integer(a), integer(b));
            case FLOAT -> Double.compare(floating(a), floating(b));
            case NUMERIC -> numeric(a, b);
            case BYTES -> bytes(a, b);
        };
    }

    private static long integer(ByteBuffer value) {
        return switch (value.limit()) {
            case 2 -> value.getShort(0);
            case 4 -> value.getInt(0);
            default -> value.getLong(0);
        };
    }

    /** Adding zero makes the two zeros equal. NaN comes last in Java as in PostgreSQL. */
    private static double floating(ByteBuffer value) {
        return (value.limit() == 4 ? value.getFloat(0) : value.getDouble(0)) + 0.0;
    }

    private static int bytes(ByteBuffer a, ByteBuffer b) {
        int at = a.mismatch(b);
        return at < 0 || at == a.limit() || at == b.limit()
                ? Integer.compare(a.limit(), b.limit())
                : Byte.compareUnsigned(a.get(at), b.get(at));
    }

    /** A numeric is a count of digits, a weight, a sign, a scale, and digits in base 10,000 with no zeros at the ends. */
    private static int numeric(ByteBuffer a, ByteBuffer b) {
        int rank = rank(a);
        if (rank != rank(b) || Math.abs(rank) != 1) {
            return Integer.compare(rank, rank(b));
        }
        int weights = Short.compare(a.getShort(2), b.getShort(2));
        return rank * (weights != 0 ? weights : bytes(a.slice(8, a.limit() - 8), b.slice(8, b.limit() - 8)));
    }

    /** From minus infinity over negative, zero, positive and infinity to NaN. */
    private static int rank(ByteBuffer numeric) {
        return switch (numeric.getShort(4) & 0xffff) {
            case 0xF000 -> -2;
            case 0x4000 -> -1;
            case 0xD000 -> 2;
            case 0xC000 -> 3;
            default -> numeric.getShort(0) == 0 ? 0 : 1;
        };
    }
}
