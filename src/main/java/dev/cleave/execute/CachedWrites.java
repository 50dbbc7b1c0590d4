package dev.cleave.execute;

import dev.cleave.cache.Versions;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.cache.Changes;
import dev.cleave.transaction.Ending;
import dev.cleave.transaction.Transaction;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one client's transaction has written to cached tables. However it ends, answers that read those rows are outdated. */
final class CachedWrites {
    private static final long NO_WRITE = -1;

    private final Services services;
    private final Ending ending;
    private Set<Integer> cells = new HashSet<>();
    private long schemaEpoch = NO_WRITE;

    CachedWrites(Services services, Transaction transaction) {
        this.services = services;
        ending = transaction.ending();
        ending.afterEach(this::end);
    }

    /** Before a statement that may write. This is the hot path. */
    void note(Changes changes, Cluster cluster, @Nullable Parameters parameters) {
        if (schemaEpoch == NO_WRITE) {
            schemaEpoch = cluster.schemaEpoch();
        }
        if (!changes.isEmpty()) {
            changes.slices(parameters).forEach(slice -> Versions.addCells(slice, cells));
        }
    }

    private void end() {
        if (schemaEpoch == NO_WRITE) {
            return;
        }
        if (schemaEpoch != services.catalog().current().schemaEpoch()) {
            // Other tables may be cached by now, and by other keys.
            cells.add(Versions.EVERYTHING);
        }
        schemaEpoch = NO_WRITE;
        if (cells.isEmpty()) {
            return;
        } else if (ending.mayCommitLate()) {
            services.cache().versions().doubt(cells);
        } else {
            services.cache().versions().raise(cells);
        }
        cells = new HashSet<>();
    }
}
