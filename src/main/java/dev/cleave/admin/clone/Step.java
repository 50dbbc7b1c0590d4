package dev.cleave.admin.clone;

/**
 * DDL that makes an object or gives it one of its properties.
 *
 * @param key the object's catalog and OID, which mean something only on the node that was read
 * @param object the object's kind and qualified name, which are the same on every node
 * @param ddl empty if the object comes into being with another
 */
record Step(Phase phase, String key, String object, String ddl) {}
