-- The key and the refresh of each materialized view that has rows, after those of all that it reads.
WITH RECURSIVE reads(view, class, id) AS (
  SELECT oid, tableoid, oid FROM pg_class WHERE relkind = 'm'
  UNION
  SELECT view, refclassid, refobjid
  FROM reads LEFT JOIN pg_rewrite query ON class = 'pg_class'::regclass AND ev_class = id AND rulename = '_RETURN'
  JOIN pg_depend ON classid = coalesce(query.tableoid, class) AND objid = coalesce(query.oid, id)
)
SELECT v.tableoid || '/' || v.oid,
  format('SET LOCAL ROLE %s; SET LOCAL row_security = on; REFRESH MATERIALIZED VIEW %s; RESET ROLE', v.relowner::regrole,
    v.oid::regclass)
FROM reads JOIN pg_class v ON v.oid = view JOIN pg_class source ON source.tableoid = class AND source.oid = id
WHERE source.relkind = 'm'
GROUP BY v.tableoid, v.oid, v.relowner HAVING every(source.relispopulated)
ORDER BY count(*), v.oid::regclass::text
