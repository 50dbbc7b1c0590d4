package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;

import dev.cleave.capture.Indexes;
import dev.cleave.capture.SchemaChange;
import dev.cleave.catalog.Catalog;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/** Waits for global indexes. Any router builds them, and goes on if the caller gives up. */
final class Indexing {
    private static final Duration LOOK = Duration.ofMillis(40);

    private static final String DECLARED = """
            SELECT cleave.build_progress(ARRAY(
              SELECT id FROM cleave.global_index JOIN cleave.declared_leaf leaf USING (relation, column_numbers)
              WHERE (leaf.root, leaf.names) = (d.relation, d.names)))
            FROM cleave.live_declaration d WHERE relation = %d::oid AND column_numbers = %s""";

    private static final String LACKING = """
            SELECT 1 FROM cleave.keyless_index WHERE keyspace = ANY (%s) AND NOT cleave.is_waived(local_index)
              AND local_index NOT IN (SELECT local_index FROM cleave.global_index WHERE ready AND local_index IS NOT NULL)""";

    /** The indexes for a call that was given up are dropped by the first DDL after this time. */
    private static final String ANNOUNCE = """
            INSERT INTO cleave.spreading AS s SELECT unnest(%s::text[]), now() + interval '1 hour'
            ON CONFLICT (keyspace) DO UPDATE SET until = excluded.until WHERE s.until < now() + interval '59 minutes'""";

    private static final String UNIQUE = """
            SELECT cleave.build_progress(ARRAY(
              SELECT id FROM cleave.global_index JOIN cleave.distribution USING (relation)
              WHERE keyspace = ANY (%s) AND local_index IS NOT NULL))""";

    private final Catalog catalog;
    private final Caller caller;

    Indexing(Catalog catalog, Caller caller) {
        this.catalog = catalog;
        this.caller = caller;
    }

    void await(Request.Index request) {
        try (Steps steps = new Steps(catalog, caller)) {
            await(steps, DECLARED.formatted(request.table(), literal(request.columns())));
        }
    }

    /**
     * Has the unique indexes built that keyspaces will need once they have left home. The change of the map would fill
     * them too, but under their tables' locks.
     *
     * @param keyspaces SQL for an array of their names
     */
    void prepareToSpread(Steps steps, String keyspaces) {
        if (steps.read(sql -> sql.on(HOME).value(LACKING.formatted(keyspaces)) == null)) {
            return;
        }
        steps.run(sql -> {
            if ("t".equals(Steps.lockSchema(sql).value(ANNOUNCE.formatted(keyspaces) + "; " + Indexes.OUTDATED))) {
                SchemaChange change = new SchemaChange(catalog);
                change.reconcile(sql);
                change.end(sql);
            }
        });
        catalog.publish();
        await(steps, ANNOUNCE.formatted(keyspaces) + "; " + UNIQUE.formatted(keyspaces));
    }

    private void await(Steps steps, String progress) {
        Supplier<Optional<String>> look =
                () -> steps.call(sql -> Optional.ofNullable(sql.on(HOME).value(progress)));
        for (Optional<String> status = look.get(); status.isPresent(); status = look.get()) {
            caller.await(LOOK, status.get());
        }
        catalog.publish();
    }
}
