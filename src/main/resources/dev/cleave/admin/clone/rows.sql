-- For each table that stores rows of the wanted ones: its name with the columns to copy, and COPY's format.
-- Text is for types that have no binary form, and for those like regclass, whose binary form is an OID of home.
stored(id) AS (
  SELECT DISTINCT c.oid FROM wanted LEFT JOIN pg_partition_tree(wanted.id) tree ON true
  JOIN pg_class c ON c.oid = coalesce(tree.relid, wanted.id) AND relkind <> 'p'
),
held(id, type) AS (
  SELECT id, atttypid FROM stored JOIN pg_attribute ON attrelid = id AND attnum > 0 AND NOT attisdropped
  UNION
  SELECT id, inside.type FROM held JOIN pg_type t ON t.oid = held.type, LATERAL (
    VALUES (typelem), (typbasetype)
    UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
    UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) inside(type)
  WHERE inside.type <> 0
)
SELECT
  concat(id::regclass, (
    SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
    FROM pg_attribute WHERE attrelid = id AND attnum > 0 AND NOT attisdropped AND attgenerated = '')),
  CASE WHEN id IN (
    SELECT held.id FROM held JOIN pg_type t ON t.oid = held.type
    WHERE typsend::oid = 0 OR typreceive::oid = 0 OR t.oid < 16384 AND typname ~ '^reg') THEN 'text' ELSE 'binary' END
FROM stored ORDER BY id
