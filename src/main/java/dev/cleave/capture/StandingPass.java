package dev.cleave.capture;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Secret;
import dev.cleave.error.SqlError;
import dev.cleave.node.NodeConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.sql.Quote;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Requests;
import dev.cleave.wire.Values;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Calls, in one round trip, a function that only a router may call and that runs no user's code. See {@code
 * cleave.is_pass}.
 *
 * <p>On a client's connection the pass is a parameter of the unnamed statement, which no view shows and no client can
 * replace. Notices and the context of an error are dropped, as a client's settings can have them repeat parameters.
 */
public final class StandingPass {
    private static final int[] NO_TYPES = {};

    private final String pass;

    public StandingPass(Secret secret) {
        pass = secret.sign("standing pass");
    }

    /**
     * Sends the call, and returns the wait for its rows.
     *
     * @param arguments in ASCII; they follow the pass
     */
    public Supplier<List<List<@Nullable String>>> call(NodeSql node, String function, String... arguments) {
        List<String> all = Stream.concat(Stream.of(pass), Stream.of(arguments)).toList();
        String head = "SELECT * FROM cleave." + function + "(";
        if (!(node instanceof NodeConnection connection)) {
            return () -> node.rows(all.stream().map(Quote::literal).collect(joining(", ", head, ")")));
        }
        String sql = IntStream.rangeClosed(1, all.size()).mapToObj(n -> "$" + n).collect(joining(", ", head, ")"));
        byte[][] values = all.stream().map(value -> value.getBytes(US_ASCII)).toArray(byte[][]::new);
        connection.serve(connection.encoding(), notice -> {});
        Requests out = connection.request();
        out.parse("", sql.getBytes(US_ASCII), NO_TYPES);
        out.bind("", "", new Values(Formats.TEXT, values), Formats.TEXT);
        out.execute("", 0);
        connection.sync();
        return () -> {
            try {
                return connection.finish();
            } catch (SqlError error) {
                throw error.with(SqlError.CONTEXT, null);
            }
        };
    }
}
