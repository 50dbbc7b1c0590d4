package dev.cleave.cli;

import dev.cleave.node.NodeUrl;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that names a cluster by its first node. */
final class Home {
    @Option(
            names = "--home",
            required = true,
            paramLabel = "URL",
            description = "The first node, as postgresql://user:password@host:port/database. Required.")
    private @Nullable NodeUrl url;

    NodeUrl url() {
        return Objects.requireNonNull(url);
    }
}
