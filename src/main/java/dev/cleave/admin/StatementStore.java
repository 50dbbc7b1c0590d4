package dev.cleave.admin;

import static dev.cleave.sql.Quote.literal;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Link;
import dev.cleave.catalog.Packed;
import dev.cleave.error.SqlError;
import dev.cleave.heat.StatementCounts;
import dev.cleave.model.Cluster;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds this router's counts to those of all routers, which {@code cleave.statements} shows. */
final class StatementStore implements AutoCloseable {
    static final Duration INTERVAL = Duration.ofSeconds(2);

    private static final Logger LOG = LoggerFactory.getLogger(StatementStore.class);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    final StatementCounts counts = new StatementCounts();
    private final Link home;

    StatementStore(Catalog catalog) {
        // The lock may be that of a reset whose transaction is still open.
        home = new Link(
                catalog.url(Cluster.HOME), PATIENCE, "SET synchronous_commit = off; SET lock_timeout = '500ms'");
    }

    void flush() {
        try {
            counts.drainTo(figures -> home.run("CALL cleave.count_statements(%s, %d)"
                    .formatted(literal(Packed.write(figures)), StatementCounts.MAX_SHAPES)));
        } catch (SqlError error) {
            LOG.debug("The counts of statements wait for the next attempt: {}", error.toString());
        }
    }

    @Override
    public void close() {
        home.close();
    }
}
