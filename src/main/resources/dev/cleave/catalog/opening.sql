-- SQL-standard function bodies and views bind their names now, so nothing of a user's may be in the path.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL standard_conforming_strings = on;

-- Roles belong to the whole server, where another database may be installing too.
DO $$ BEGIN CREATE ROLE cleave_admin; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$;

-- For closing.sql.
SELECT set_config('cleave.old_objects', coalesce(array_agg(oid), '{}')::text, true)
FROM (
  SELECT oid, oid AS schema FROM pg_namespace
  UNION ALL SELECT oid, relnamespace FROM pg_class
  UNION ALL SELECT oid, pronamespace FROM pg_proc) object (oid, schema)
WHERE schema IN (to_regnamespace('cleave'), to_regnamespace('cleave_notify'), to_regnamespace('cleave_deputy'));
