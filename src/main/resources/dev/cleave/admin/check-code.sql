-- The part of cleave.check_table that takes the planner: triggers and policies. The router gathers a list of
-- dev.cleave.plan.CodeObstacles.Verdict, of which the one that fits the key and the keyspace best counts.

-- A plain table that is written, or that a foreign key ties to the table, must share its key. Any other can be copied.
CREATE OR REPLACE FUNCTION cleave.bringing_call(plain regclass, written boolean, root regclass, key name[], keyspace text)
RETURNS text STABLE
RETURN CASE
  WHEN cleave.has_columns(plain, key)
    AND (written OR EXISTS (SELECT FROM cleave.foreign_key WHERE ARRAY[child, parent] @> ARRAY[plain, root]))
    THEN (SELECT cleave.sharding_call(s, bringing_call.key, bringing_call.keyspace) FROM cleave.shape s WHERE relation = plain)
  WHEN NOT written THEN format('CALL cleave.replicate_table(%L)', plain) END;

CREATE OR REPLACE FUNCTION cleave.code_obstacles(root regclass, names name[], space text) RETURNS TABLE (problem text, fix text)
LANGUAGE plpgsql AS $$
DECLARE
  joined CONSTANT text := coalesce(space, (
    SELECT min(name) FROM cleave.keyspace WHERE name ^@ 'default_' AND key_types = cleave.key_families(root, names)));
  listed CONSTANT jsonb := (
    SELECT obstacles FROM jsonb_to_recordset(cleave.gathered('check_table')) v ("table" int, key name[], keyspace text, obstacles jsonb)
    WHERE "table" = root::int AND key IN (names, '{}') AND coalesce(keyspace = joined, keyspace IS NULL)
    ORDER BY key = '{}', keyspace NULLS LAST LIMIT 1);
BEGIN
  RETURN QUERY
  SELECT o.problem, CASE WHEN plain <> 0 THEN cleave.bringing_call(plain::regclass, written, root, names, space)
    WHEN trigger IS NOT NULL THEN format('DROP TRIGGER %I ON %s', trigger, "table"::regclass) END
  FROM jsonb_to_recordset(listed) o (problem text, "table" int, trigger name, plain int, written boolean) ORDER BY 1;
END $$;
