package dev.cleave.wire;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Works on the body of a DataRow message: a count of columns, then a length and bytes for each. */
public final class DataRow {
    private DataRow() {}

    public static byte[] of(byte[] value) {
        return ByteBuffer.allocate(6 + value.length)
                .putShort((short) 1)
                .putInt(value.length)
                .put(value)
                .array();
    }

    public static int columns(byte[] row) {
        return ByteBuffer.wrap(row).getShort() & 0xffff;
    }

    public static List<byte @Nullable []> values(byte[] row) {
        Body in = Body.of(row);
        int count = in.count();
        List<byte @Nullable []> values = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            values.add(in.value());
        }
        return values;
    }

    public static List<@Nullable String> texts(byte[] row, Encoding encoding) {
        List<@Nullable String> texts = new ArrayList<>();
        for (byte[] value : values(row)) {
            texts.add(value == null ? null : encoding.decode(value));
        }
        return texts;
    }

    /** Where the column's length stands. */
    public static int offsetOf(byte[] row, int column) {
        ByteBuffer in = ByteBuffer.wrap(row);
        int offset = 2;
        for (int i = 0; i < column; i++) {
            offset += 4 + Math.max(0, in.getInt(offset));
        }
        return offset;
    }

    /** A row of only the first columns. */
    public static byte[] head(byte[] row, int columns) {
        byte[] head = Arrays.copyOf(row, offsetOf(row, columns));
        ByteBuffer.wrap(head).putShort((short) columns);
        return head;
    }
}
