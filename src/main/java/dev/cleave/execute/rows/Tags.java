package dev.cleave.execute.rows;

import io.netty.buffer.ByteBuf;
import java.util.List;

/** Command tags, such as {@code INSERT 0 3}. */
public final class Tags {
    private Tags() {}

    /** The tag with another count, if it has one. */
    public static String withCount(String tag, long count) {
        return hasCount(tag) ? tag.substring(0, tag.lastIndexOf(' ') + 1) + count : tag;
    }

    public static long countOf(String tag) {
        return hasCount(tag) ? Long.parseLong(tag.substring(tag.lastIndexOf(' ') + 1)) : 0;
    }

    /** Of a whole CommandComplete message, without copying it. This is the hot path. */
    public static long countOf(ByteBuf in, int index, int length) {
        long count = 0;
        long unit = 1;
        for (int at = index + length - 2; Character.isDigit(in.getByte(at)); at--, unit *= 10) {
            count += (in.getByte(at) - '0') * unit;
        }
        return count;
    }

    static String sumOf(List<Rows> parts) {
        return withCount(
                parts.get(0).tag(),
                parts.stream().mapToLong(part -> countOf(part.tag())).sum());
    }

    private static boolean hasCount(String tag) {
        return !tag.isEmpty() && Character.isDigit(tag.charAt(tag.length() - 1));
    }
}
