package dev.cleave.cli.demo;

import static dev.cleave.cli.client.Figures.count;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Result;
import dev.cleave.cli.client.Table;
import dev.cleave.cli.moves.Display;
import dev.cleave.cli.moves.Move;
import dev.cleave.cli.moves.Watch;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeUrl;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Ansi;

/** What a step works with: the router, the nodes behind it, and the audience. */
public final class Stage implements AutoCloseable {
    private static final String MARGIN = "   ";
    private static final int BAR_WIDTH = 40;
    private static final Duration PATIENCE = Duration.ofMinutes(3);

    private final Map<String, NodeUrl> nodes;
    private final UnaryOperator<NodeUrl> serve;
    private final PrintStream out;
    private final boolean terminal;
    private final BooleanSupplier stopRequested;
    private @Nullable NodeUrl routerUrl;
    private @Nullable Client router;
    private int checksPassed;
    private int barShown = -1;

    /**
     * @param nodes empty servers, by the names that they will have
     * @param serve starts a router on a home, and returns its URL
     * @param terminal only a terminal gets colours, and progress bars that redraw themselves
     */
    public Stage(
            Map<String, NodeUrl> nodes,
            UnaryOperator<NodeUrl> serve,
            PrintStream out,
            boolean terminal,
            BooleanSupplier stopRequested) {
        this.nodes = nodes;
        this.serve = serve;
        this.out = out;
        this.terminal = terminal;
        this.stopRequested = stopRequested;
    }

    void startRouter() {
        routerUrl = serve.apply(url(Cluster.HOME));
        router = Client.open(routerUrl, notice -> {});
    }

    public NodeUrl routerUrl() {
        return Objects.requireNonNull(routerUrl);
    }

    /** For statements that the audience need not see. */
    Client router() {
        stopIfAsked();
        return Objects.requireNonNull(router);
    }

    /** Home first. */
    List<String> nodes() {
        return List.copyOf(nodes.keySet());
    }

    List<String> newNodes() {
        return nodes().subList(1, nodes.size());
    }

    NodeUrl url(String node) {
        return Objects.requireNonNull(nodes.get(node));
    }

    /** Connects to one PostgreSQL server directly, behind the router's back. */
    Client connect(String node) {
        stopIfAsked();
        return Client.open(url(node), notice -> {});
    }

    String askNode(String node, String sql) {
        try (Client client = connect(node)) {
            return client.run(sql).value();
        }
    }

    /** Draws the moves' progress until the last stray is deleted, or patience ends. */
    List<Move> follow(Watch watch) {
        Display display =
                terminal ? new Display.Bars(out, MARGIN + MARGIN) : new Display.Lines(out, MARGIN + MARGIN, 50);
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        List<Move> moves =
                watch.until(move -> move.hasEnded() || System.nanoTime() - deadline > 0, display, stopRequested);
        gap();
        return moves;
    }

    void heading(String text) {
        stopIfAsked();
        out.println();
        out.println(styled("bold", text));
        out.println();
    }

    void say(String text) {
        text.lines().forEach(line -> out.println(MARGIN + line));
        out.println();
    }

    /** Shows a statement, runs it through the router, and shows its rows. */
    Result show(String sql) {
        echo(sql);
        Result result = router().run(sql);
        if (result.table() != null) {
            out.println();
            show(result.table());
        }
        return result;
    }

    /** Shows a statement that should fail, and its error. Returns the SQLSTATE. */
    String showFailure(String sql) {
        echo(sql);
        try {
            router().run(sql);
            return SqlState.SUCCESSFUL_COMPLETION;
        } catch (SqlError error) {
            out.println(MARGIN + MARGIN + styled("red", "ERROR:  " + error.getMessage()));
            return error.state();
        }
    }

    void show(Table table) {
        table.lines().forEach(line -> out.println(MARGIN + MARGIN + line));
        out.println();
    }

    /** Checks the first line of a statement's EXPLAIN, which says how many nodes it needs. */
    void checkNodesAsked(String sql, int expected) {
        String summary = router().run("EXPLAIN " + sql).value();
        String wanted = "Cleave: " + expected + " of " + nodes.size() + " nodes";
        check("EXPLAIN says \"" + wanted + "\"", summary.startsWith(wanted) ? wanted : summary, wanted);
    }

    /** Ends the demo unless the claim holds. */
    void check(String claim, Object actual, Object expected) {
        if (!actual.equals(expected)) {
            throw new SqlError(SqlState.INTERNAL_ERROR, "the demo's check failed: " + claim)
                    .with(SqlError.DETAIL, "Expected " + expected + " but got " + actual + ".");
        }
        checksPassed++;
        out.println(MARGIN + styled("green", "ok") + "  " + claim);
    }

    int checksPassed() {
        return checksPassed;
    }

    void progress(long done, long total) {
        stopIfAsked();
        int filled = (int) (done * BAR_WIDTH / total);
        int due = terminal ? filled : filled / (BAR_WIDTH / 4);
        if (due != barShown) {
            barShown = due;
            String bar = "[" + "#".repeat(filled) + ".".repeat(BAR_WIDTH - filled) + "] ";
            out.print(MARGIN + MARGIN + bar + count(done) + " of " + count(total) + " rows");
            out.print(done == total ? "\n\n" : terminal ? "\r" : "\n");
        }
    }

    void gap() {
        out.println();
    }

    @Override
    public void close() {
        if (router != null) {
            router.close();
        }
    }

    /** Shows a statement without running it. */
    void echo(String sql) {
        (sql + ";").lines().forEach(line -> out.println(MARGIN + MARGIN + styled("cyan", line)));
    }

    private String styled(String style, String text) {
        return terminal ? Ansi.AUTO.string("@|" + style + " " + text + "|@") : text;
    }

    private void stopIfAsked() {
        if (stopRequested.getAsBoolean()) {
            throw new CancellationException();
        }
    }
}
