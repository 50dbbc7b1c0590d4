package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;

import dev.cleave.router.RouterOptions;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "dev",
        description = {
            "Run embedded PostgreSQL nodes and a router, for development.",
            "Prints the URL to connect to. The data, the ports and the password are kept for the next start."
                    + " SIGTERM or Ctrl-C stops everything."
        })
final class DevCommand implements Callable<Integer> {
    private static final int DEFAULT_NODES = 3;
    private static final int MOST_NODES = 16;

    @Option(
            names = "--nodes",
            paramLabel = "N",
            description = "How many nodes, up to 16 (default: 3, or as many as the folder has).")
    @Nullable
    Integer nodes;

    @Option(names = "--dir", paramLabel = "DIR", description = "The folder for the data (default: ${DEFAULT-VALUE}).")
    Path dir = DevFolder.DEFAULT;

    @Mixin
    RouterArguments router = new RouterArguments();

    private final Terminal terminal;

    DevCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        require(nodes == null || (nodes >= 1 && nodes <= MOST_NODES), "--nodes must be from 1 to " + MOST_NODES);
        terminal.shutdown().promiseToHonour();
        try (Resources resources = new Resources()) {
            DevFolder folder = DevFolder.open(dir, resources);
            int existing = folder.state().ports().size();
            int count = Objects.requireNonNullElse(nodes, existing > 0 ? existing : DEFAULT_NODES);
            require(
                    count >= existing,
                    dir + " holds the data of " + existing + " nodes, so --nodes cannot be " + count);
            RouterOptions options = router.apply(folder.state().listen());

            terminal.err().println("Starting " + count + (count == 1 ? " node in " : " nodes in ") + dir + "...");
            Service service = LocalCluster.start(folder, count, options, resources);
            service.serveHttp(router, terminal.err());
            String where = dir.equals(DevFolder.DEFAULT) ? "" : " --dir " + dir;
            terminal.err().println("Ready. Connect with 'cleave sql" + where + "', or with any PostgreSQL client at:");
            terminal.out().println(folder.state().routerUrl().textWithPassword());
            terminal.shutdown().awaitRequest();
        }
        return Exit.OK;
    }
}
