package dev.cleave.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Each URL is parsed at its first use, so that a password file that this machine lacks costs only that node. */
final class NodeUrls {
    private final NodeUrl homeUrl;
    private volatile Map<String, String> texts = Map.of();
    private final Map<String, NodeUrl> parsed = new ConcurrentHashMap<>();

    NodeUrls(NodeUrl homeUrl) {
        this.homeUrl = homeUrl;
    }

    void load(NodeSql home) {
        texts = home.rows("SELECT name, url FROM cleave.node WHERE url IS NOT NULL").stream()
                .collect(toMap(row -> requireNonNull(row.get(0)), row -> requireNonNull(row.get(1))));
    }

    NodeUrl of(String node, NodeSql home) {
        if (node.equals(Cluster.HOME)) {
            return homeUrl;
        }
        if (!texts.containsKey(node)) {
            load(home);
        }
        String text = texts.get(node);
        if (text == null) {
            throw new SqlError(SqlState.UNDEFINED_OBJECT, "cleave: node \"" + node + "\" does not exist");
        }
        return parsed.computeIfAbsent(text, NodeUrl::parse);
    }
}
