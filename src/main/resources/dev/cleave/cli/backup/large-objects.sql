-- The statements that make each large object, in pieces of 256 kB.
SELECT statement FROM pg_largeobject_metadata m, LATERAL (
  WITH RECURSIVE piece (start, bytes) AS (
    SELECT 0::bigint, lo_get(m.oid, 0, 262144)
    UNION ALL
    SELECT start + 262144, lo_get(m.oid, start + 262144, 262144) FROM piece WHERE length(bytes) = 262144)
  SELECT CASE start WHEN 0 THEN format('SELECT pg_catalog.lo_from_bytea(%L, %L)', m.oid, bytes)
    ELSE format('SELECT pg_catalog.lo_put(%L, %s, %L)', m.oid, start, bytes) END
  FROM piece
  UNION ALL
  SELECT concat_ws('; ', format('ALTER LARGE OBJECT %s OWNER TO %s', m.oid, lomowner::regrole),
    'COMMENT ON LARGE OBJECT ' || m.oid || ' IS ' || quote_literal(obj_description(m.oid, 'pg_largeobject')), (
      SELECT string_agg(format('GRANT %s ON LARGE OBJECT %s TO %s%s', privilege_type, m.oid,
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '; ')
      FROM aclexplode(CASE WHEN cardinality(lomacl) > 0 THEN lomacl END) WHERE grantee <> lomowner))) made (statement)
