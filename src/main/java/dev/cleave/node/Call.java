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
    /** A call that is ready to be written, which then cannot fail. */
    static final class Encoded {
        private final byte[] sql;
        private final Values values;

        private Encoded(byte[] sql, Values values) {
            this.sql = sql;
            this.values = values;
        }

        boolean hasArguments() {
            return values.count() > 0;
        }

        void writeTo(Requests out) {
            out.parseAndBind(sql, values);
            out.execute("", 0);
        }
    }

    public static Call of(String sql, String... arguments) {
        return new Call(sql, List.of(arguments));
    }

    Encoded encoded(Encoding encoding) {
        byte[][] values = new byte[arguments.size()][];
        for (int i = 0; i < values.length; i++) {
            values[i] = encoding.encode(arguments.get(i));
        }
        return new Encoded(encoding.encode(sql), new Values(Formats.TEXT, values));
    }

    @Override
    public String toString() {
        return sql;
    }
}
