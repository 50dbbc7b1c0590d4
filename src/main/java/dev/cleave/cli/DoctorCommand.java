package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;
import static dev.cleave.cli.client.Figures.counted;

import dev.cleave.catalog.Finding;
import dev.cleave.cli.doctor.Chart;
import dev.cleave.cli.doctor.Doctor;
import dev.cleave.node.NodeUrl;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
        name = "doctor",
        description = {
            "Check whether PostgreSQL servers are fit to be nodes, changing nothing on them.",
            "It checks home, the nodes that home already has, and the new nodes that are given. An error is what Cleave"
                    + " would refuse, and makes the command fail. A warning is a risk."
        })
final class DoctorCommand implements Callable<Integer> {
    @Mixin
    Home home = new Home();

    /** As text, because picocli would call a malformed URL "unmatched" and keep the reason to itself. */
    @Parameters(paramLabel = "URL", description = "Empty databases that are to become nodes.")
    List<String> newcomers = new ArrayList<>();

    @Option(
            names = "--routers",
            paramLabel = "N",
            description = "How many routers you will run (default: ${DEFAULT-VALUE}).")
    int routers = 1;

    @Option(
            names = "--pool-size",
            paramLabel = "N",
            description = "The --pool-size that they will have (default: ${DEFAULT-VALUE}).")
    int poolSize = RouterArguments.DEFAULTS.poolSize();

    @Option(names = "--strict", fallbackValue = "true", description = "Fail on warnings too.")
    boolean strict;

    private final Terminal terminal;

    DoctorCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        require(routers > 0, "--routers must be at least 1");
        require(poolSize > 0, "--pool-size must be at least 1");
        List<Chart> charts = Doctor.examine(home.url(), newcomerUrls(), routers, poolSize);
        for (Chart chart : charts) {
            chart.lines().forEach(terminal.out()::println);
            terminal.out().println();
        }
        long errors = count(charts, Finding.Severity.ERROR);
        long warnings = count(charts, Finding.Severity.WARNING);
        terminal.out()
                .printf(
                        "%s and %s on %s.%n",
                        counted(errors, "error"), counted(warnings, "warning"), counted(charts.size(), "server"));
        if (charts.stream().anyMatch(chart -> chart.reach() == Chart.Reach.NONE)) {
            return Exit.NO_CONNECTION;
        }
        return errors > 0 || (strict && warnings > 0) ? Exit.FAILED : Exit.OK;
    }

    private List<NodeUrl> newcomerUrls() {
        List<NodeUrl> urls = new ArrayList<>();
        for (String text : newcomers) {
            try {
                urls.add(Addresses.parseUrl(text));
            } catch (TypeConversionException e) {
                throw new UsageError("new node " + (urls.size() + 1) + ": " + e.getMessage());
            }
        }
        return urls;
    }

    private static long count(List<Chart> charts, Finding.Severity severity) {
        return charts.stream().mapToLong(chart -> chart.count(severity)).sum();
    }
}
