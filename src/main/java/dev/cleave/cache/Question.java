package dev.cleave.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.node.Settings;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Values;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** All that an answer depends on besides the rows: who asks under which settings, and every byte of how. */
public final class Question implements Comparable<Question> {
    private static final int MAX_BYTES = 16 * 1024;

    private final byte[] bytes;
    private final int hash;

    private Question(byte[] bytes) {
        this.bytes = bytes;
        hash = Arrays.hashCode(bytes);
    }

    /** A digest of the role that logged in and of all its settings, the current role among them. */
    public static byte[] asker(String user, Settings settings) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update((user + '\0').getBytes(UTF_8));
            new TreeMap<>(settings.values())
                    .forEach((name, value) -> digest.update((name + '\0' + value + '\0').getBytes(UTF_8)));
            return digest.digest();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /**
     * Null if it is too long to keep. This is the hot path.
     *
     * @param form tells apart the messages that ask for rows
     */
    public static @Nullable Question of(
            byte[] asker, String form, int limit, byte[] sql, int[] types, Values values, Formats results) {
        long size = 7L * Integer.BYTES
                + asker.length
                + form.length()
                + sql.length
                + (long) Integer.BYTES * types.length
                + (long) Short.BYTES * (values.formats().size() + results.size())
                + values.weight();
        if (size > MAX_BYTES) {
            return null;
        }
        ByteBuffer out = ByteBuffer.allocate((int) size).put(asker).putInt(limit);
        out.putInt(form.length()).put(form.getBytes(UTF_8));
        out.putInt(sql.length).put(sql).putInt(types.length);
        for (int type : types) {
            out.putInt(type);
        }
        put(values.formats(), out);
        put(results, out);
        out.putInt(values.count());
        for (byte[] value : values.bytes()) {
            if (value == null) {
                out.putInt(-1);
            } else {
                out.putInt(value.length).put(value);
            }
        }
        return new Question(out.array());
    }

    int size() {
        return bytes.length;
    }

    /** Keeps a hash table quick even if a client picks values whose hashes are equal. */
    @Override
    public int compareTo(Question other) {
        return Arrays.compare(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Question that && Arrays.equals(bytes, that.bytes);
    }

    @Override
    public int hashCode() {
        return hash;
    }

    private static void put(Formats formats, ByteBuffer out) {
        out.putInt(formats.size());
        for (short code : formats.codes()) {
            out.putShort(code);
        }
    }
}
