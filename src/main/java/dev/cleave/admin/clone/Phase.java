package dev.cleave.admin.clone;

/** The order in which a schema is built. An object is made ahead of its phase if an earlier one depends on it. */
enum Phase {
    /** Not DDL, but the reason why the object cannot be copied. */
    REFUSED,
    SCHEMAS,
    EXTENSIONS,
    /** Early, because an owner has to make some objects itself. */
    SCHEMA_GRANTS,
    TYPES,
    /** Those that need no table. What a body in a string calls is not recorded, and a generated column may inline it. */
    PLAIN_ROUTINES,
    DOMAIN_CHECKS,
    /** Early, because PostgreSQL does not record which expressions need a cast. */
    CASTS,
    TABLES,
    SEQUENCES,
    ROUTINES,
    VIEWS,
    DEFAULTS,
    STATISTICS,
    /** Before the indexes, whose expressions run with the privileges of the table's owner. */
    OWNERS,
    GRANTS,
    /** After the tables' grants, because revoking a privilege on a table revokes it on the columns too. */
    COLUMN_GRANTS,
    INDEXES,
    INDEX_OPTIONS,
    CONSTRAINTS,
    TRIGGERS,
    /** What is enabled, validated or the replica identity. */
    STATES,
    COMMENTS,
    /** Last, so that they apply to nothing that is copied. */
    DEFAULT_PRIVILEGES;

    boolean precedesRows() {
        return compareTo(INDEXES) < 0;
    }
}
