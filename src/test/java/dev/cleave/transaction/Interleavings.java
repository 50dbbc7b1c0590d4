package dev.cleave.transaction;

import static dev.cleave.testing.TestCluster.eventually;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.List;

/** Runs a statement that stops at advisory lock 7, on the node of key 101, while another client commits. */
record Interleavings(TestCluster cluster) {
    private static final String WAITING =
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted";

    /** On the judge, once the other client has committed. */
    List<String> afterwards(String opening, String statement, String table, String meanwhile) {
        cluster.judge().run(meanwhile.formatted(table));
        try (Wire client = Wire.connect(cluster.judge().url())) {
            client.rows(opening);
            return answersAndRows(client.query(statement), table);
        }
    }

    List<String> onJudge(String opening, String write, String table, String meanwhile) {
        try (Wire client = Wire.connect(cluster.judge().url());
                Wire other = Wire.connect(cluster.judge().url())) {
            return interleave(client, other, cluster.judge().connect(), opening, write, table, meanwhile);
        }
    }

    List<String> throughRouter(String opening, String write, String table, String meanwhile) {
        try (Wire client = cluster.connect();
                Wire other = cluster.connect()) {
            String node = cluster.run("SELECT cleave.node_of('tenant', 101)").get(0);
            return interleave(client, other, cluster.node(node).connect(), opening, write, table, meanwhile);
        }
    }

    /** The write's answers, and then the table's rows. */
    private static List<String> interleave(
            Wire client,
            Wire other,
            AdminConnection obstacle,
            String opening,
            String write,
            String table,
            String meanwhile) {
        try (obstacle) {
            client.rows(opening);
            obstacle.run("SELECT pg_advisory_lock(7)");
            client.query(write).send();
            eventually("the statement waits", () -> !"0".equals(obstacle.value(WAITING)));
            other.rows("SET lock_timeout = '10s'; " + meanwhile.formatted(table));
        }
        return answersAndRows(client, table);
    }

    private static List<String> answersAndRows(Wire client, String table) {
        List<String> answers = new ArrayList<>(client.answers());
        client.rows("COMMIT; RESET ROLE");
        answers.addAll(client.rows("SELECT * FROM " + table + " ORDER BY id"));
        return answers;
    }
}
