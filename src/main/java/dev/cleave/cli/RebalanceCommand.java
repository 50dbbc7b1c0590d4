package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Figures;
import dev.cleave.cli.client.Messages;
import dev.cleave.cli.client.Table;
import dev.cleave.cli.moves.Display;
import dev.cleave.cli.moves.Move;
import dev.cleave.cli.moves.Overview;
import dev.cleave.cli.moves.Watch;
import dev.cleave.error.SqlError;
import dev.cleave.sql.Quote;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebalance",
        description = {
            "Spread the rows over the nodes, while the application runs.",
            "Shows the plan, starts it and follows it. The routers make the moves, which go on if this command stops."
        })
final class RebalanceCommand implements Callable<Integer> {
    private static final int MOST_PARALLEL = 16;
    private static final int PERCENT_A_LINE = 10;
    private static final String MOVES_GO_ON = """
            Moves that have been started go on without this command. 'cleave status' lists them,
            'cleave rebalance' follows them again, and CALL cleave.cancel_move(id) ends one.""";

    enum Measure {
        SIZE,
        LOAD
    }

    @Option(names = "--by", paramLabel = "size|load", description = "Even out bytes, or requests (default: size).")
    Measure by = Measure.SIZE;

    @Option(names = "--dry-run", fallbackValue = "true", description = "Show the plan, and move nothing.")
    boolean dryRun;

    @Option(
            names = "--max-rate",
            paramLabel = "SIZE",
            description = "Most data that all moves together copy in a second, or 'unlimited' (default: 32MB).")
    Units.@Nullable Rate maxRate;

    @Option(names = "--parallel", paramLabel = "N", description = "Most copies at once, up to 16 (default: 1).")
    @Nullable
    Integer parallel;

    @Mixin
    Target target = new Target();

    private final Terminal terminal;

    RebalanceCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        require(
                parallel == null || (parallel >= 1 && parallel <= MOST_PARALLEL),
                "--parallel must be from 1 to " + MOST_PARALLEL);
        try (Client client = target.administer(notice -> terminal.err().println(Messages.report(notice)))) {
            terminal.shutdown().onRequest(client::cancel);
            Watch earlier = new Watch(client);
            List<Move> underWay = earlier.moves();
            if (!underWay.isEmpty()) {
                print("Already under way, at the rate that they were given:", Overview.progress(underWay));
                int code = dryRun ? Exit.OK : follow(client, earlier, () -> {});
                if (dryRun || code != Exit.OK) {
                    return code;
                }
            }
            Table plan = by == Measure.LOAD ? Overview.planByLoad(client) : Overview.plan(client);
            if (plan.rows().isEmpty()) {
                terminal.out().println("Nothing to move: " + whyNothingMoves(client) + ".");
                return Exit.OK;
            }
            print("Plan:", plan);
            return dryRun ? Exit.OK : follow(client, new Watch(client), () -> client.run(statement()));
        }
    }

    private void print(String title, Table table) {
        terminal.out().println(title);
        table.lines().forEach(terminal.out()::println);
    }

    private int follow(Client client, Watch watch, Runnable start) {
        terminal.shutdown().promiseToHonour();
        terminal.out().println();
        long began = System.nanoTime();
        try {
            start.run();
            List<Move> moves = watch.until(Move::isSettled, display(), terminal.shutdown()::isRequested);
            return report(moves, Duration.ofNanos(System.nanoTime() - began));
        } catch (CancellationException | SqlError e) {
            if (terminal.shutdown().isRequested()) {
                terminal.err().println("\nInterrupted. " + MOVES_GO_ON);
                return Exit.INTERRUPTED;
            }
            throw e instanceof SqlError error && client.isClosed() ? error.withHint(MOVES_GO_ON) : e;
        }
    }

    /** An option that was not given is left to the procedure's default. */
    private String statement() {
        return "CALL cleave.rebalance(wait => false"
                + (by == Measure.LOAD ? ", by => 'load'" : "")
                + (maxRate == null ? "" : ", max_rate => " + Quote.literal(maxRate.text()))
                + (parallel == null ? "" : ", parallel => " + parallel) + ")";
    }

    private Display display() {
        return terminal.canRedraw()
                ? new Display.Bars(terminal.out(), "")
                : new Display.Lines(terminal.err(), "", PERCENT_A_LINE);
    }

    private int report(List<Move> moves, Duration took) {
        if (moves.isEmpty()) {
            terminal.out().println("Done. No row had to move.");
            return Exit.OK;
        }
        terminal.out()
                .printf(
                        "Moved %s in %s. The longest pause was %s.%n",
                        Overview.moved(moves), Figures.time(took), Figures.time(Overview.longestPause(moves)));
        if (!moves.stream().allMatch(Move::hasEnded)) {
            terminal.out().println("The old copies are being deleted in the background: see 'cleave status'.");
        }
        List<String> failures = Overview.failures(moves);
        if (failures.isEmpty()) {
            return Exit.OK;
        }
        failures.forEach(failure -> terminal.err().println("cleave: " + failure));
        terminal.err().println("HINT:  Those rows stay where they were. 'cleave rebalance' tries again.");
        return Exit.FAILED;
    }

    private String whyNothingMoves(Client client) {
        return client.run("""
                        SELECT CASE
                          WHEN (SELECT count(*) FROM cleave.nodes) = 1 THEN 'there is one node. Add another with cleave.add_node'
                          WHEN NOT EXISTS (SELECT FROM cleave.keyspaces) THEN 'no table is sharded. See cleave.shard_table'
                          ELSE '%s' END""".formatted(
                        by == Measure.LOAD ? "no move would even out the requests" : "the nodes are in balance"))
                .value();
    }
}
