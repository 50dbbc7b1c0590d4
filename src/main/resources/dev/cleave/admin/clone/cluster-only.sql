-- The keys of the views and routines that cannot be made without Cleave's schemas, and of what hangs on them. Tables and
-- their parts are never among them: to restore a table without its check or its policy would be worse than to fail.
WITH RECURSIVE tied(class, id) AS (
  SELECT tableoid, oid FROM pg_namespace WHERE nspname IN ('cleave', 'cleave_counter')
  UNION
  SELECT next.* FROM tied t, LATERAL (
    SELECT classid, objid FROM pg_depend WHERE refclassid = t.class AND refobjid = t.id
    UNION ALL
    SELECT refclassid, refobjid FROM pg_depend WHERE classid = t.class AND objid = t.id AND deptype = 'i') next(class, id)
  WHERE t.class = 'pg_namespace'::regclass OR NOT EXISTS (
    SELECT FROM pg_depend JOIN pg_class c ON refclassid = c.tableoid AND refobjid = c.oid
    WHERE classid = next.class AND objid = next.id AND deptype IN ('a', 'i') AND relkind IN ('r', 'p')
    UNION ALL
    SELECT FROM pg_class c WHERE c.tableoid = next.class AND c.oid = next.id AND relkind IN ('r', 'p'))
)
SELECT class || '/' || id FROM tied
