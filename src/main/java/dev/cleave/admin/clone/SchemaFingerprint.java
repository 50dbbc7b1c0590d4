package dev.cleave.admin.clone;

import dev.cleave.node.NodeSql;
import java.util.Map;
import java.util.TreeMap;

/** A node's schema in a form that is equal on nodes that ran the same DDL, whatever their versions and OIDs. */
public final class SchemaFingerprint {
    private SchemaFingerprint() {}

    /**
     * Each object's kind and name, such as "table public.orders", with its definition, owner, grants and comment. Any
     * role may ask. Left out is what may rightly differ between nodes: roles, the database's own properties, the
     * versions of extensions, the bounds and state of sequences, and whether triggers and rules are enabled.
     */
    public static Map<String, String> of(NodeSql node) {
        Map<String, String> definitions = new TreeMap<>();
        for (Step step : Blueprint.read(node, Target.ANY).steps()) {
            definitions.merge(step.object(), step.ddl(), (earlier, later) -> earlier + ";\n" + later);
        }
        return definitions;
    }
}
