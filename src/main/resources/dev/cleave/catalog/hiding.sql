-- Members of pg_read_all_data need no grant, but they do not bypass row-level security. So it hides the rows of each table
-- that has no grant. A view would show them with its owner's rights, and keeps those only if a granted view needs it.
DO $$
DECLARE
  command text;
BEGIN
  FOR command IN
    WITH RECURSIVE own AS (
      SELECT oid, relkind, relrowsecurity, EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner) AS granted
      FROM pg_class WHERE relnamespace IN ('cleave'::regnamespace, to_regnamespace('cleave_index'))),
    needed (oid) AS (
      SELECT oid FROM own WHERE granted
      UNION
      SELECT refobjid FROM needed JOIN pg_rewrite r ON ev_class = needed.oid
      JOIN pg_depend ON (classid, objid, refclassid) = (r.tableoid, r.oid, 'pg_class'::regclass))
    SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', oid::regclass) FROM own WHERE relkind = 'r' AND NOT (granted OR relrowsecurity)
    UNION ALL
    SELECT format('ALTER VIEW %s SET (security_invoker)', oid::regclass) FROM own WHERE relkind = 'v' AND oid NOT IN (TABLE needed)
  LOOP
    EXECUTE command;
  END LOOP;
END $$;
