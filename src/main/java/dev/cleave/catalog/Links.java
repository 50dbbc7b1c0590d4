package dev.cleave.catalog;

import dev.cleave.node.NodeUrl;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A {@link Link} to each node that is asked for. It is replaced when the node gets another URL. */
public final class Links {
    private final Catalog catalog;
    private final Duration patience;
    private final String setUp;
    private final Map<String, Link> links = new ConcurrentHashMap<>();

    public Links(Catalog catalog, Duration patience, String setUp) {
        this.catalog = catalog;
        this.patience = patience;
        this.setUp = setUp;
    }

    public Link to(String node) {
        NodeUrl url = catalog.url(node);
        Link known = links.get(node);
        if (known != null && !known.url().equals(url)) {
            end(node, known);
        }
        return links.computeIfAbsent(node, absent -> new Link(url, patience, setUp));
    }

    /** Closes those to all other nodes. Any thread may call it. */
    public void keepOnly(List<String> nodes) {
        links.forEach((node, link) -> {
            if (!nodes.contains(node)) {
                end(node, link);
            }
        });
    }

    private void end(String node, Link link) {
        links.remove(node, link);
        link.close();
    }
}
