package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Packed;
import dev.cleave.node.ClusterSql;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The router's part in {@code cleave.outbox}, and in what administrators do about messages. */
final class Messages {
    private Messages() {}

    /** The rows that the client's role may see. They are wanted most when a node is down, so such a node is a row too. */
    static List<Object> gather(Catalog catalog, ClusterSql client) {
        String viewer = client.on(HOME).value("SELECT cleave.pack(current_user::pg_catalog.text)");
        String query = "SELECT cleave.messages_for(cleave.unpack(" + literal(viewer) + ")::name)";
        List<String> nodes = catalog.current().nodes();
        try (Canvass canvass = new Canvass(catalog, "cleave.outbox", Duration.ofSeconds(5))) {
            Map<String, List<Object>> answers = canvass.ask(
                    nodes, (node, sql) -> Packed.read(sql.value(query), new TypeReference<List<Object>>() {}));
            List<Object> rows = new ArrayList<>();
            for (String node : nodes) {
                Object silence = Map.of("node", node, "state", "unlisted", "error", "the node does not answer");
                rows.addAll(answers.getOrDefault(node, List.of(silence)));
            }
            return rows;
        }
    }

    static void settle(ClusterSql client, Request.Message request) {
        client.on(request.node()).run("CALL cleave.settle_message('%s', %s)".formatted(request.id(), request.again()));
    }

    /** Messages stay on the node that recorded them, so it is not drained until they have been delivered. */
    static void awaitNone(Catalog catalog, Caller caller, String node) {
        if (node.equals(HOME)) {
            // It never leaves, and its plain tables may go on sending.
            return;
        }
        try (Steps steps = new Steps(catalog, caller)) {
            steps.run(sql -> sql.on(node).run("CALL cleave.require_empty_outbox()"));
        }
    }
}
