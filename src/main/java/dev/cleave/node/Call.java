package dev.cleave.node;

import dev.cleave.wire.Encoding;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Requests;
import dev.cleave.wire.Values;
import java.util.List;

/**
 * A statement of the router's own. Its arguments stay secret on a client's connection: they go to the unnamed statement,
 * which no view shows and no client can replace. And as a client's settings can have notices and the context of an error
 * repeat them, the connection drops both.
 */
public record Call(String sql, List<String> arguments) {
    private static final int[] NO_TYPES = {};

    public static Call of(String sql, String... arguments) {
        return new Call(sql, List.of(arguments));
    }

    void writeTo(Requests out, Encoding encoding) {
        byte[][] values = new byte[arguments.size()][];
        for (int i = 0; i < values.length; i++) {
            values[i] = encoding.encode(arguments.get(i));
        }
        out.parse("", encoding.encode(sql), NO_TYPES);
        out.bind("", "", new Values(Formats.TEXT, values), Formats.TEXT);
        out.execute("", 0);
    }

    @Override
    public String toString() {
        return sql;
    }
}
