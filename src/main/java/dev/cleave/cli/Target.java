package dev.cleave.cli;

import static dev.cleave.cli.UsageError.require;

import dev.cleave.cli.client.Client;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** The options that say which router a command talks to. */
final class Target {
    @Option(
            names = "--url",
            paramLabel = "URL",
            description = "The router, as postgresql://user:password@host:port/database.")
    @Nullable
    NodeUrl url;

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "Without --url: the folder of a running 'cleave dev' (default: ${DEFAULT-VALUE}).")
    Path dir = DevFolder.DEFAULT;

    @Spec(Spec.Target.MIXEE)
    @Nullable
    CommandSpec command;

    Client connect(Consumer<SqlError> notices) {
        try {
            return Client.open(url(), notices);
        } catch (SqlError e) {
            throw givenUrl() == null && e.state().equals(SqlState.CANNOT_CONNECT)
                    ? e.withHint("That is the address of the cluster in " + dir + ". Start it with 'cleave dev'.")
                    : e;
        }
    }

    /** Connects for a command that needs Cleave's views and procedures. */
    Client administer(Consumer<SqlError> notices) {
        Client client = connect(notices);
        try {
            requireAdministrator(client, url());
            return client;
        } catch (SqlError e) {
            client.close();
            throw e;
        }
    }

    private static void requireAdministrator(Client client, NodeUrl router) {
        if (!client.isToRouter()) {
            throw new SqlError(SqlState.NOT_IN_PREREQUISITE_STATE, router + " is not a Cleave router")
                    .withHint("Give the address at which 'cleave serve' listens, not that of a PostgreSQL server.");
        }
        if (!client.run("SELECT pg_catalog.pg_has_role('cleave_admin', 'USAGE')")
                .value()
                .equals("t")) {
            throw new SqlError(
                            SqlState.INSUFFICIENT_PRIVILEGE,
                            "role \"" + router.user() + "\" may not administer the cluster")
                    .withHint("Use a superuser, or run: GRANT cleave_admin TO " + Quote.identifier(router.user()));
        }
    }

    /** A CLEAVE_URL left in the environment must not divert what is aimed at a folder. */
    private @Nullable NodeUrl givenUrl() {
        ParseResult typed = Objects.requireNonNull(command).commandLine().getParseResult();
        return typed.hasMatchedOption("--url") || !typed.hasMatchedOption("--dir") ? url : null;
    }

    private NodeUrl url() {
        NodeUrl given = givenUrl();
        if (given != null) {
            return given;
        }
        require(DevFolder.exists(dir), "no --url is given, and 'cleave dev' has not run in " + dir);
        return DevFolder.read(dir).routerUrl();
    }
}
