package dev.cleave.transaction;

import dev.cleave.catalog.Catalog;
import dev.cleave.node.NodeUrl;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A router's {@link Exporter} for each node. */
public final class Exporters implements AutoCloseable {
    private final Catalog catalog;
    private final Map<String, Exporter> exporters = new HashMap<>();

    public Exporters(Catalog catalog) {
        this.catalog = catalog;
    }

    Exporter of(String node) {
        NodeUrl url = catalog.url(node);
        List<String> members = catalog.current().nodes();
        synchronized (this) {
            exporters.entrySet().removeIf(each -> {
                boolean outdated = each.getKey().equals(node)
                        ? !each.getValue().url().equals(url)
                        : !members.contains(each.getKey());
                if (outdated) {
                    each.getValue().close();
                }
                return outdated;
            });
            return exporters.computeIfAbsent(node, absent -> new Exporter(catalog, url));
        }
    }

    @Override
    public synchronized void close() {
        exporters.values().forEach(Exporter::close);
    }
}
