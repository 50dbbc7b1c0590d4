package dev.cleave.wire;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The parameter values of a Bind message; null is NULL. */
public record Values(Formats formats, byte[] @Nullable [] bytes) {
    public static final Values NONE = new Values(Formats.TEXT, new byte[0][]);

    public int count() {
        return bytes.length;
    }

    public byte @Nullable [] get(int index) {
        return bytes[index];
    }

    /** These values, then some in binary. */
    public Values thenBinary(List<byte @Nullable []> more) {
        byte[][] all = Arrays.copyOf(bytes, bytes.length + more.size());
        for (int i = 0; i < more.size(); i++) {
            all[bytes.length + i] = more.get(i);
        }
        return new Values(formats.thenBinary(bytes.length, more.size()), all);
    }

    /** No less than what they take in a message. */
    public int weight() {
        int weight = 8 * bytes.length;
        for (byte[] value : bytes) {
            weight += value == null ? 0 : value.length;
        }
        return weight;
    }
}
