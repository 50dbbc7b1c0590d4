-- The tables hold passwords and the cluster's secret, so each new object is closed to all, whatever ALTER DEFAULT
-- PRIVILEGES has said. The older ones keep what an administrator has granted.
DO $$
DECLARE
  old oid[] := current_setting('cleave.old_objects');
  command text;
BEGIN
  FOR command IN
    SELECT format('REVOKE ALL ON %s %s FROM %s', kind, string_agg(DISTINCT name, ', '),
      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (
      SELECT 'SCHEMA', oid, oid::regnamespace::text, nspowner, nspacl FROM pg_namespace
      WHERE nspname IN ('cleave', 'cleave_notify', 'cleave_deputy')
      UNION ALL
      SELECT 'TABLE', oid, oid::regclass::text, relowner, relacl FROM pg_class WHERE relnamespace = 'cleave'::regnamespace
      UNION ALL
      SELECT 'ROUTINE', oid, oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
      FROM pg_proc WHERE pronamespace = 'cleave'::regnamespace) object (kind, oid, name, owner, acl), aclexplode(acl)
    WHERE oid <> ALL (old) AND grantee <> owner
    GROUP BY kind, grantee
  LOOP
    EXECUTE command;
  END LOOP;
END $$;
