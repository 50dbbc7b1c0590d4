package dev.cleave.admin.clone;

import static dev.cleave.sql.Quote.literal;

/**
 * DDL that makes an object or gives it one of its properties.
 *
 * @param key the object's catalog and OID, which mean something only on the node that was read
 * @param object the object's kind and qualified name, which are the same on every node
 * @param ddl empty if the object comes into being with another
 * @param runner the owner who must run it, because it sets off users' code; otherwise empty
 */
record Step(Phase phase, String key, String object, String ddl, String runner) {
    /**
     * What the administrator sends, under a bare search path. The DDL names all in full, but the bodies of functions that
     * it calls may count on the given path.
     */
    String command(String path) {
        String faithful = Deparsed.faithful(ddl);
        if (!runner.isEmpty()) {
            return "SELECT cleave.write_as(%s, %s, path => %s)"
                    .formatted(literal(runner), literal(faithful), literal(path));
        }
        // PostgreSQL builds an index as the table's owner.
        return phase == Phase.INDEXES
                ? "SELECT set_config('search_path', %s, true); %s; SET LOCAL search_path = %s"
                        .formatted(literal(path), faithful, Settings.BARE_PATH)
                : faithful;
    }
}
