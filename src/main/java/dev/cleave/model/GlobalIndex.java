package dev.cleave.model;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An index that is itself sharded by the values that it holds. Each native partition has its own.
 *
 * @param id names its entry table and its routines on every node
 * @param entries the OID of its entry table, which is sharded in {@link #KEYSPACE} by the token of the values
 * @param name that of the constraint or the unique index that it enforces, if it does
 * @param holdsNulls whether a row with a NULL among its values has an entry, as under NULLS NOT DISTINCT
 * @param predicate the condition of a partial index
 * @param inputs the columns that a row's entry is made from, its shard key among them, and those that
 *     choose its native partition
 * @param synchronous whether entries change in their rows' own transactions
 * @param ready false while it is being built
 */
public record GlobalIndex(
        int id,
        int entries,
        String name,
        List<Part> parts,
        boolean unique,
        boolean deferrable,
        boolean holdsNulls,
        @Nullable String predicate,
        List<String> inputs,
        boolean synchronous,
        boolean ready) {
    /** The hash keyspace, of {@code bigint}, that holds all entry tables. */
    public static final String KEYSPACE = "cleave:index";

    /** The schema of the entry tables, which no ordinary role may read or write. */
    public static final String SCHEMA = "cleave_index";

    /**
     * One of the indexed values.
     *
     * @param sql over the table's bare columns, and with all that lies outside {@code pg_catalog} qualified
     * @param column null for an expression
     * @param type never a domain, and {@code text} for {@code varchar}
     * @param keyToken whether it is hashed and compared as a column of a key is. If all parts are, the entry's token is that of a
     *     key of these values in a hash keyspace.
     */
    public record Part(String sql, @Nullable String column, int type, boolean keyToken) {}

    public GlobalIndex {
        parts = List.copyOf(parts);
        inputs = List.copyOf(inputs);
    }

    /** The name, in schema {@code cleave}, of one of its routines. */
    public String routine(String purpose) {
        return "index_" + id + "_" + purpose;
    }

    /** Whether it is the name of the function by which any node computes the entry of a row that is to be inserted. */
    public static boolean isProposalFunction(List<String> name) {
        return name.size() == 2 && name.get(0).equals("cleave") && name.get(1).matches("index_\\d+_proposal");
    }
}
