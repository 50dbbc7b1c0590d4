package dev.cleave.console;

import java.util.Locale;

/** Cleave's own metrics. As Prometheus has it, those that end in "total" are counters, and the others gauges. */
enum Metric {
    CLIENTS("Clients that are logged in to this router."),
    EPOCH("The epoch of the map that this router uses."),
    STATEMENTS_TOTAL("Statements that this router has run."),
    STATEMENT_SECONDS_TOTAL("The time that those statements took."),
    STATEMENT_NODES_TOTAL("The nodes that those statements used, added up."),
    POOL_CONNECTIONS("This router's pooled connections for clients."),
    POOL_WAITERS("Statements of this router that wait for a connection."),
    CACHE_HITS_TOTAL("Reads that this router has answered from its cache."),
    CACHE_MISSES_TOTAL("Reads that its cache could have answered, and that went to a node."),
    CACHE_BYTES("The memory that its cached answers take."),
    NODE_UP("Whether the node accepts this router's login."),
    NODE_SIZE_BYTES("The size of the database on the node."),
    NODE_LOAD_RATIO("The node's requests over the mean of all nodes."),
    ROUTERS("Routers that hold a lease."),
    PARTITIONS("Partitions of the keyspace that the node owns."),
    READS_PER_SECOND("Reads of those partitions, through all routers."),
    WRITES_PER_SECOND("Writes of those partitions, through all routers."),
    BYTES_PER_SECOND("The traffic of those reads and writes."),
    EXECUTION_SECONDS_PER_SECOND("The time that those reads and writes take."),
    HOT_KEYS("Keys of the keyspace that are hot."),
    HOTTEST_KEY_SHARE("The largest share of a hot key in the keyspace's requests."),
    MOVES("Moves that are planned or under way."),
    MOVE_REMAINING_BYTES("An estimate of what those moves have yet to copy.");

    final String help;

    Metric(String help) {
        this.help = help;
    }

    boolean isCounter() {
        return name().endsWith("_TOTAL");
    }

    /** Without a counter's suffix, which the writer adds. */
    String family() {
        return "cleave_" + name().replace("_TOTAL", "").toLowerCase(Locale.ROOT);
    }
}
