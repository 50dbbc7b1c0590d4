/**
 * Gives a new node home's roles, schema and replicated rows, and tells whether two nodes still have one schema.
 *
 * <p>Both rest on one reading of the catalog, the {@link dev.cleave.admin.clone.Blueprint}: SQL resources write the DDL
 * of each object, and Java only puts it in order and runs it. So whatever is copied is also compared. A dump is
 * written from the same reading, by {@link dev.cleave.admin.clone.DumpedSchema}.
 *
 * <ul>
 *   <li>An object is copied or refused by name. Left out are only schema {@code cleave} and its triggers, temporary
 *       objects, publications, subscriptions, large objects, and materialized views with the views and routines that
 *       depend on them.
 *   <li>Columns have the numbers that they have on home. Everything lies in the default tablespace.
 *   <li>All happens in the caller's transactions, and the settings of its connections are left as they were.
 * </ul>
 */
package dev.cleave.admin.clone;
