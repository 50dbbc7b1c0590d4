package dev.cleave.capture;

import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Secret;
import dev.cleave.node.Call;
import dev.cleave.node.NodeConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.sql.Quote;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Calls, in one round trip, a function that only a router may call and that runs no user's code. See {@code
 * cleave.is_pass}.
 */
public final class StandingPass {
    private final String pass;

    public StandingPass(Secret secret) {
        pass = secret.standingPass();
    }

    /**
     * Waits for its rows.
     *
     * @param arguments in ASCII; they follow the pass
     */
    public List<List<@Nullable String>> call(NodeSql node, String function, String... arguments) {
        if (node instanceof NodeConnection connection) {
            connection.query(select("*", function, arguments));
            return connection.finish();
        }
        return node.rows(sql("*", function, withPass(arguments).stream().map(Quote::literal)));
    }

    Call select(String columns, String function, String... arguments) {
        List<String> all = withPass(arguments);
        return new Call(
                sql(columns, function, IntStream.rangeClosed(1, all.size()).mapToObj(n -> "$" + n)), all);
    }

    private List<String> withPass(String... arguments) {
        return Stream.concat(Stream.of(pass), Stream.of(arguments)).toList();
    }

    private static String sql(String columns, String function, Stream<String> arguments) {
        return arguments.collect(joining(", ", "SELECT " + columns + " FROM cleave." + function + "(", ")"));
    }
}
