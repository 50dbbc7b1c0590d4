-- Each table that stores rows for the dump: its name, the COPY that reads them, and the table and columns that take them.
-- A partition's go in through its root, as an enum's hash differs between servers. Of an extension's tables, only
-- the rows that it declares to be the user's are wanted.
SELECT c.oid::regclass,
  CASE WHEN condition <> '' THEN format('COPY (SELECT %s FROM ONLY %s %s) TO STDOUT', columns, c.oid::regclass, condition)
    ELSE format('COPY %s%s TO STDOUT', c.oid::regclass, ' (' || columns || ')') END,
  concat(coalesce(pg_partition_root(c.oid), c.oid::regclass), ' (' || columns || ')'), relkind
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN (SELECT unnest(extconfig), unnest(extcondition) FROM pg_extension) config (id, condition) ON id = c.oid,
LATERAL (
  SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') stored (columns)
WHERE relkind IN ('r', 'S') AND relpersistence <> 't'
  AND nspname NOT IN ('pg_catalog', 'information_schema', 'cleave', 'cleave_index')
  AND (condition IS NOT NULL
    OR NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e'))
ORDER BY nspname, relname
