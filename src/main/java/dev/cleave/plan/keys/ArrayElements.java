package dev.cleave.plan.keys;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes apart the text and binary formats of an array. Both give null for all but the plainest input. */
public final class ArrayElements {
    private static final Pattern ELEMENT = Pattern.compile("\\s*+(?:\"([^\"\\\\]*+)\"|([^\"\\\\{},\\s]++))\\s*+(,|}$)");

    private ArrayElements() {}

    /** One element of the text format. */
    public static String quote(@Nullable String value) {
        return value == null ? "NULL" : '"' + value.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    /** NULL comes back as the word, since that is what it means when {@code array_nulls} is off. */
    static @Nullable List<String> ofText(String array) {
        if (!array.startsWith("{") || !array.endsWith("}")) {
            return null;
        }
        List<String> elements = new ArrayList<>();
        Matcher element = ELEMENT.matcher(array);
        for (int at = 1; array.length() > 2 && at < array.length(); at = element.end()) {
            if (!element.region(at, array.length()).lookingAt()) {
                return null;
            }
            elements.add(Objects.requireNonNullElse(element.group(1), element.group(2)));
        }
        return elements;
    }

    /** NULL elements are left out. */
    static @Nullable List<byte[]> ofBinary(byte[] array) {
        ByteBuffer buffer = ByteBuffer.wrap(array);
        int headerInts = 3;
        int dimensions = array.length < Integer.BYTES ? -1 : buffer.getInt();
        long start = Integer.BYTES * (headerInts + 2L * dimensions);
        if (dimensions < 0 || start > array.length) {
            return null;
        }
        buffer.position((int) start);
        List<byte[]> elements = new ArrayList<>();
        while (buffer.remaining() >= Integer.BYTES) {
            int length = buffer.getInt();
            if (length > buffer.remaining()) {
                return null;
            }
            if (length >= 0) {
                byte[] element = new byte[length];
                buffer.get(element);
                elements.add(element);
            }
        }
        return elements;
    }
}
