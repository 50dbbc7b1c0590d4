-- The tables hold passwords and the cluster's secret, so what ALTER DEFAULT PRIVILEGES gave away is taken back.
DO $$
DECLARE
  grantee text;
BEGIN
  FOR grantee IN
    SELECT DISTINCT acl.grantee::regrole FROM pg_class, aclexplode(relacl) acl
    WHERE relnamespace = 'cleave'::regnamespace AND acl.grantee NOT IN (0, relowner)
  LOOP
    EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA cleave FROM %s', grantee);
    EXECUTE format('REVOKE ALL ON ALL SEQUENCES IN SCHEMA cleave FROM %s', grantee);
  END LOOP;
END $$;
REVOKE ALL ON ALL TABLES IN SCHEMA cleave FROM PUBLIC;
REVOKE ALL ON ALL SEQUENCES IN SCHEMA cleave FROM PUBLIC;
GRANT SELECT ON cleave.nodes, cleave.keyspaces, cleave.tables, cleave.partitions, cleave.routers TO cleave_admin;
GRANT SELECT ON cleave.functions, cleave.statements TO cleave_admin;
GRANT SELECT ON cleave.moves, cleave.move_summary, cleave.reshapes, cleave.rebalance_plan TO cleave_admin;
