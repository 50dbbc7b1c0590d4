package dev.cleave.cli;

import dev.cleave.node.NodeUrl;
import dev.cleave.router.RouterOptions;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = {
            "Run a router on PostgreSQL servers of your own.",
            "The database at --home becomes the first node, with its data in place. Add others through the router with"
                    + " CALL cleave.add_node('n2', 'postgresql://...'). SIGTERM or Ctrl-C stops the router."
        })
final class ServeCommand implements Callable<Integer> {
    @Option(
            names = "--home",
            required = true,
            paramLabel = "URL",
            description = "The first node, as postgresql://user:password@host:port/database. Required.")
    @Nullable
    NodeUrl home;

    @Mixin
    RouterArguments router = new RouterArguments();

    private final Terminal terminal;

    ServeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        RouterOptions options = router.apply(RouterArguments.DEFAULT_LISTEN);
        try (Resources resources = new Resources()) {
            Service service = new Service(Objects.requireNonNull(home), options, resources);
            terminal.shutdown().promiseToHonour();
            service.serveHttp(router.http, terminal.err());
            terminal.out().println("Cleave is listening on " + Addresses.format(service.address()));
            terminal.shutdown().awaitRequest();
        }
        return Exit.OK;
    }
}
