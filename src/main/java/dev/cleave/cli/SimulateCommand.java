package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;

import dev.cleave.cli.client.Figures;
import dev.cleave.cli.simulate.Report;
import dev.cleave.cli.simulate.Simulation;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "simulate",
        description = {
            "Compare the schemes: what moves when nodes come or go, and how evenly the rows lie.",
            "It needs no cluster. Nine tenths of the keys are stored, the nodes change, and the rest arrive as new rows:",
            "  cleave simulate --keys zipf --nodes 4 --to 5",
            "  cleave simulate --csv orders.csv --column tenant_id"
        })
final class SimulateCommand implements Callable<Integer> {
    private static final int MOST_NODES = 1000;
    private static final int MOST_RINGS = 10;
    private static final int MOST_VNODES = 4096;
    private static final int MOST_POINTS = 1_000_000;
    private static final int MOST_SALT = 256;

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes before the change, up to 1000 (default: 4).")
    int nodes = 4;

    @Option(names = "--to", paramLabel = "N", description = "Nodes after it (default: one more).")
    @Nullable
    Integer to;

    @Option(
            names = "--vnodes",
            paramLabel = "N",
            split = ",",
            description = "The rings to compare, by their points for each node (default: 1,16,256).")
    List<Integer> vnodes = List.of(1, 16, 256);

    @Option(
            names = "--salt",
            paramLabel = "N",
            description = "Buckets of the salted range, from 2 to 256 (default: as many as --to).")
    @Nullable
    Integer salt;

    @Mixin
    KeySource source = new KeySource();

    @Option(names = "--json", fallbackValue = "true", description = "Print JSON instead of a table.")
    boolean json;

    private final Terminal terminal;

    SimulateCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        Simulation simulation = simulation();
        try {
            Report report = simulation.run(source.keys(terminal.in()));
            terminal.out().println(json ? report.json() : report.text());
            return Exit.OK;
        } catch (OutOfMemoryError e) {
            throw new SqlError(SqlState.OUT_OF_MEMORY, "the simulation is too large for this command's memory")
                    .withHint("Take fewer keys, or give more memory with CLEAVE_JAVA_OPTS=-Xmx...");
        }
    }

    private Simulation simulation() {
        require(nodes >= 1 && nodes <= MOST_NODES, "--nodes must be from 1 to " + MOST_NODES);
        int after = Objects.requireNonNullElse(to, nodes + 1);
        require(after >= 1 && after <= MOST_NODES, "--to must be from 1 to " + MOST_NODES);
        require(
                !vnodes.isEmpty() && vnodes.stream().allMatch(points -> points >= 1 && points <= MOST_VNODES),
                "--vnodes must be from 1 to " + MOST_VNODES);
        require(vnodes.size() <= MOST_RINGS, "--vnodes takes at most " + MOST_RINGS + " counts");
        require(
                vnodes.stream().mapToLong(points -> points).sum() * Math.max(nodes, after) <= MOST_POINTS,
                "the rings may have " + Figures.count(MOST_POINTS) + " points in all: give fewer nodes or --vnodes");
        int buckets = Objects.requireNonNullElse(salt, Math.max(2, Math.min(after, MOST_SALT)));
        require(buckets >= 2 && buckets <= MOST_SALT, "--salt must be from 2 to " + MOST_SALT);
        return new Simulation(nodes, after, vnodes, buckets);
    }
}
