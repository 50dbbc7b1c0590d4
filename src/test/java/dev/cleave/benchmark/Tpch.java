package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the queries of TPC-H on one PostgreSQL and on a cluster in turn, and compares their answers and times. */
@Command(name = "tpch")
final class Tpch implements Callable<Integer> {
    @Option(names = "--scale", description = "The scale factor.")
    double scale = 0.5;

    @Option(names = "--queries", split = ",", description = "Their numbers.")
    List<Integer> numbers = IntStream.rangeClosed(1, 22).boxed().toList();

    @Option(names = "--rounds", description = "Timed runs of each query, after one that warms up. The median counts.")
    int rounds = 3;

    @Option(names = "--dir", description = "Keeps the loaded servers for the next run, in one folder for each scale.")
    Path dir = Path.of("target", "tpch");

    @Option(names = "--shipping", description = "Show the rows shipped by two queries over 5 million rows instead.")
    boolean shipping;

    @Option(names = "--hold", description = "Run no queries, and keep the servers up until interrupted.")
    boolean hold;

    @Option(names = "--attach", description = "Use the servers of a run with --hold, through a router of this build.")
    boolean attach;

    private final List<Double> ratios = new ArrayList<>();

    @Override
    public Integer call() throws IOException, SQLException, InterruptedException {
        if (scale <= 0 || rounds < 1 || numbers.stream().anyMatch(number -> number < 1 || number > 22)) {
            System.err.println("The scale and the rounds must be positive, and the queries among 1 to 22.");
            return 2;
        }
        Path folder = dir.resolve("scale-" + scale);
        Path loaded = folder.resolve("loaded");
        if (Files.exists(folder) && Files.notExists(loaded)) {
            System.err.println("The load of " + folder + " has not finished. Delete that folder to start over.");
            return 2;
        }
        try (Testbed testbed = new Testbed(folder, attach);
                AdminConnection single = AdminConnection.open(testbed.single);
                AdminConnection cleave = AdminConnection.open(testbed.cleave)) {
            if (Files.notExists(loaded)) {
                TpchData.load(scale, single, cleave);
                Files.createFile(loaded);
            }
            if (hold) {
                System.out.println("The servers are up. Their URLs are in " + folder.resolve("*.url"));
                Thread.currentThread().join();
            } else if (shipping) {
                Shipping.show(cleave);
                return 0;
            }
            return compareAll(single, cleave) ? 0 : 1;
        }
    }

    private boolean compareAll(AdminConnection single, AdminConnection cleave) throws IOException {
        System.out.println(
                "| query | rows | PostgreSQL, ms | Cleave, ms | ratio | answer |\n|--:|--:|--:|--:|--:|---|");
        int equal = 0;
        for (int number : numbers) {
            try {
                equal += compare(number, single, cleave) ? 1 : 0;
            } catch (SQLException e) {
                System.out.printf(
                        "| %d | | | | | %s |%n", number, e.getMessage().replace('\n', ' '));
            }
        }
        System.out.printf(
                "%n%d of %d equal at scale %s. Geometric mean of the ratios %.2f, highest %.2f.%n",
                equal,
                numbers.size(),
                scale,
                Math.exp(ratios.stream().mapToDouble(Math::log).average().orElse(Double.NaN)),
                ratios.stream().max(Double::compare).orElse(Double.NaN));
        return equal == numbers.size();
    }

    private boolean compare(int number, AdminConnection single, AdminConnection cleave)
            throws IOException, SQLException {
        TpchQuery query = TpchQuery.number(number);
        query.setUp().forEach(single::run);
        query.setUp().forEach(cleave::run);
        List<TpchQuery.Run> alone = new ArrayList<>();
        List<TpchQuery.Run> spread = new ArrayList<>();
        for (int round = 0; round <= rounds; round++) {
            alone.add(query.run(single));
            spread.add(query.run(cleave));
        }
        TpchQuery.Result expected = alone.get(0).result();
        boolean equal = spread.stream().allMatch(run -> run.result().equals(expected));
        double ratio = median(spread) / median(alone);
        ratios.add(ratio);
        System.out.printf(
                "| %d | %d | %.0f | %.0f | %.2f | %s |%n",
                number,
                expected.sortedRows().size(),
                median(alone),
                median(spread),
                ratio,
                equal ? "equal" : "DIFFERS");
        return equal;
    }

    private static double median(List<TpchQuery.Run> runs) {
        double[] times = runs.stream()
                .skip(1)
                .mapToDouble(TpchQuery.Run::millis)
                .sorted()
                .toArray();
        return (times[(times.length - 1) / 2] + times[times.length / 2]) / 2;
    }
}
