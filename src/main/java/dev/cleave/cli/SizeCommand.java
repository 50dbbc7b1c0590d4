package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;

import dev.cleave.cli.size.Sizing;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "size",
        description = {
            "Work out how many partitions a table needs, and show the arithmetic.",
            "It needs no cluster. Give the data, the requests or both, as you expect them to become:",
            "  cleave size --rows 500M --row-size 2KiB --rate 100k"
        })
final class SizeCommand implements Callable<Integer> {
    @Option(names = "--rows", paramLabel = "N", description = "How many rows there are, such as 500000000 or 500M.")
    Units.@Nullable Count rows;

    @Option(names = "--row-size", paramLabel = "SIZE", description = "What a row takes with its indexes, such as 2KiB.")
    Units.@Nullable Size rowSize;

    @Option(names = "--rate", paramLabel = "N", description = "Requests a second, at the peak.")
    Units.@Nullable Count rate;

    @Option(
            names = "--partition-size",
            paramLabel = "SIZE",
            description = "Most data that a partition should hold (default: 50GiB).")
    Units.Size partitionSize = new Units.Size(50L << 30);

    @Option(
            names = "--partition-rate",
            paramLabel = "N",
            description = "Most requests a second that a partition should serve (default: 10000).")
    Units.Count partitionRate = new Units.Count(10_000);

    private final Terminal terminal;

    SizeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        require((rows == null) == (rowSize == null), "--rows and --row-size go together");
        require(
                rows != null || rate != null,
                "give the data, the requests or both, as in: cleave size --rows 500M --row-size 2KiB --rate 100k");
        Sizing sizing = new Sizing(
                rows == null ? 0 : rows.number(),
                rowSize == null ? 0 : rowSize.bytes(),
                rate == null ? 0 : rate.number(),
                partitionSize.bytes(),
                partitionRate.number());
        sizing.lines().forEach(terminal.out()::println);
        return Exit.OK;
    }
}
