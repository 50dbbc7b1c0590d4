package dev.cleave.plan;

import dev.cleave.node.AdminConnection;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import java.util.List;

/** The worst that moves could do: every node has a stray of every row that it does not own, and no mover tidies up. */
final class PlantedStrays {
    private static final String ANNOUNCE = """
            CREATE OR REPLACE VIEW cleave.stray AS
            SELECT keyspace, n.name AS node, positions FROM cleave.partition i JOIN cleave.node n ON n.name <> i.node
            WHERE keyspace IN (SELECT keyspace FROM cleave.share WHERE spread);
            SELECT cleave.raise_epoch()""";

    private static final String IN_TRANSIT = """
            INSERT INTO cleave.transit
            SELECT row_number() OVER (), keyspace, CASE cleave.this_node() WHEN 'n2' THEN 'arriving' ELSE 'left' END,
              '{["",)}' - positions
            FROM cleave.share WHERE spread;
            CALL cleave.repair_guards()""";

    private static final String TABLES = """
            SELECT relation, cleave.position_source('r', keyspace, key_names), positions, (
              SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
              WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated = '')
            FROM cleave.distribution JOIN cleave.share USING (keyspace) JOIN pg_class c ON c.oid = relation
            WHERE spread AND relkind = 'r'""";

    private PlantedStrays() {}

    /** @param staleness statements that change the strays, in which {@code stray(key)} tests a key of {@code tenant} */
    static void plant(TestCluster cluster, String... staleness) {
        cluster.node("home").run(ANNOUNCE);
        // A change of the schema returns once the router has the new epoch.
        cluster.run("COMMENT ON SCHEMA public IS 'has strays'");
        cluster.nodes().values().forEach(node -> plant(cluster.judge(), node, staleness));
    }

    private static void plant(Server judge, Server node, String... staleness) {
        try (AdminConnection sql = node.connect()) {
            sql.run("BEGIN; SET LOCAL session_replication_role = replica");
            List<List<String>> tables = sql.rows(TABLES);
            for (List<String> table : tables) {
                String rows = judge.value("SELECT coalesce(array_agg(t.*), '{}') FROM " + table.get(0) + " t");
                sql.run("""
                        ALTER TABLE %1$s DISABLE TRIGGER "Cleave_guard";
                        INSERT INTO %1$s (%5$s) OVERRIDING SYSTEM VALUE
                        SELECT %5$s FROM unnest(%4$s::%1$s[]) r WHERE NOT %2$s <@ '%3$s'::cleave.intervals
                        """.formatted(table.get(0), table.get(1), table.get(2), Quote.literal(rows), table.get(3)));
            }
            sql.run("""
                    CREATE FUNCTION pg_temp.stray(key bigint) RETURNS boolean
                    RETURN NOT cleave.position_of('tenant', key) <@ (SELECT positions FROM cleave.share WHERE keyspace = 'tenant')""");
            List.of(staleness).forEach(change -> sql.run(change.replace("stray(", "pg_temp.stray(")));
            tables.forEach(table -> sql.run("ALTER TABLE " + table.get(0) + " ENABLE ALWAYS TRIGGER \"Cleave_guard\""));
            sql.run(IN_TRANSIT);
            sql.run("COMMIT");
        }
    }
}
