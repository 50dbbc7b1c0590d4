package dev.cleave.execute;

import dev.cleave.model.Cluster;
import dev.cleave.node.ClusterSql;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The router's share of the functions and procedures in the schema {@code cleave}, around their run on home. */
public interface Routines {
    /** Work that goes on by itself once its transaction has committed, and that the caller waits for. */
    interface Sequel {
        /**
         * Returns when the work is done, and throws if it fails.
         *
         * @param notices tells the client of progress
         * @param checkCancel throws if the client has cancelled or gone, which ends only the waiting
         */
        void await(Consumer<String> notices, Runnable checkCancel);
    }

    void before(Set<String> names, ClusterSql transaction, Cluster cluster, boolean inTransactionBlock);

    List<Sequel> after(Set<String> names, ClusterSql transaction, Cluster cluster);
}
