package dev.cleave.plan.random;

import java.util.List;
import java.util.Locale;

/** A keyspace with the tables and views of {@code scheme.sql}, whose names start with its own. */
enum Scheme {
    HASH("'bigint', 'hash'", "k"),
    RING("'int', 'ring', vnodes => 4", "k"),
    RANGE("'int', 'range', bounds => '{3,6}'", "k"),
    SALT("'int', 'range', salt => 6", "k"),
    LIST("""
        'text, int', 'list', groups => '{"eu":["DE","fr"],"us":["US"]}', inside => 'range', bounds => '{5}'""", "t", "k"),
    PAIR("'int, int', 'hash'", "k", "a"),
    STEP("'int, int', 'range', bounds => '{{3,2},{6,0}}'", "k", "a");

    /** The arguments of {@code create_keyspace} after the name. */
    final String definition;

    /** The columns of the key, as SQL. */
    private final String columns;

    Scheme(String definition, String... key) {
        this.definition = definition;
        this.columns = String.join(", ", key);
    }

    List<String> key() {
        return List.of(columns.split(", ", -1));
    }

    /** Makes the rows and the moves of the schemes differ. */
    int number() {
        return List.of(values()).indexOf(this);
    }

    String keyspace() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Has NULL keys and equal rows. */
    String heap() {
        return keyspace() + "_heap";
    }

    /** Has the {@link #primaryKey}. */
    String keyed() {
        return keyspace() + "_keyed";
    }

    String primaryKey() {
        return columns + ", b";
    }

    /** Fills in a script. */
    String fill(String script) {
        return script.replace("$s", keyspace())
                .replace("$key", columns)
                .replace("$primary", primaryKey())
                .replace("$type", this == HASH ? "bigint" : "int")
                .replace("$regions", this == LIST ? "t IS NOT NULL" : "true")
                .replace("$n", Integer.toString(number()));
    }
}
