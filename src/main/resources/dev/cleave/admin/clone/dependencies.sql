-- Pairs of keys: an object, and one that has to exist before it. A sequence is tied to its column in a later step.
SELECT classid || '/' || objid, refclassid || '/' || refobjid
FROM pg_depend d
WHERE objid >= 16384 AND deptype IN ('n', 'a', 'i', 'e')
  AND NOT (deptype = 'a' AND classid = 'pg_class'::regclass AND objid IN (SELECT seqrelid FROM pg_sequence))
UNION
-- A whole needs what its parts need, except that a view is made before its query unless it is materialized.
SELECT part.refclassid || '/' || part.refobjid, needed.refclassid || '/' || needed.refobjid
FROM pg_depend part JOIN pg_depend needed USING (classid, objid)
WHERE objid >= 16384 AND part.deptype = 'i' AND part.objsubid = 0 AND needed.deptype IN ('n', 'a')
  AND (classid <> 'pg_rewrite'::regclass OR part.refobjid IN (SELECT oid FROM pg_class WHERE relkind = 'm'))
ORDER BY 1, 2
