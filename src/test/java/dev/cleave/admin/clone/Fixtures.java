package dev.cleave.admin.clone;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.util.List;
import java.util.Set;

final class Fixtures {
    static final String ODD_TABLE = "\"Öd \"\"Schema\"\"\".\"Ta;ble ?'%s\"";

    private Fixtures() {}

    /** Clones as {@code add_node} does. */
    static void copy(NodeUrl from, NodeUrl to, String... tables) {
        try (AdminConnection home = AdminConnection.open(from);
                AdminConnection target = AdminConnection.open(to)) {
            home.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
            target.run("BEGIN");
            Cloner cloner = new Cloner(home, target);
            cloner.copyRoles(Set.of(to.user()));
            cloner.createTables();
            cloner.copyRows(List.of(tables));
            cloner.finishSchema();
            target.run("COMMIT");
        }
    }
}
