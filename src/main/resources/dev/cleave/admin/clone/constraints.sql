-- Steps for what hangs on a table: indexes, constraints, statistics, triggers, rules and policies.

-- A partition's key or index is made by itself and then attached, so that it keeps its name.
-- An inherited check comes with its parent's, though it may be valid where the parent's is not.
SELECT CASE
    WHEN contype IN ('p', 'u', 'x') THEN 'INDEXES'
    WHEN conislocal THEN 'CONSTRAINTS'
    ELSE 'STATES'
  END, class, id, CASE
    WHEN contype IN ('p', 'u', 'x') THEN
      format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, definition)
    WHEN conislocal THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, definition)
    WHEN convalidated THEN format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname)
    ELSE ''
  END
FROM object JOIN pg_constraint c ON class = c.tableoid AND id = c.oid, pg_get_constraintdef(id) definition
WHERE conrelid <> 0 AND contype <> 't'

UNION ALL
-- A partition gets its parent's foreign key under the parent's name, but may have brought its own.
SELECT 'STATES', c.tableoid, c.oid,
  format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', c.conrelid::regclass, root.conname, c.conname)
FROM target, pg_constraint c, LATERAL (
  WITH RECURSIVE chain AS (
    SELECT conname, conparentid, confrelid FROM pg_constraint WHERE oid = c.conparentid
    UNION ALL
    SELECT p.conname, p.conparentid, p.confrelid FROM chain JOIN pg_constraint p ON p.oid = chain.conparentid)
  SELECT conname, confrelid FROM chain WHERE conparentid = 0) root
WHERE target.is_real AND c.contype = 'f' AND c.confrelid = root.confrelid AND c.conrelid IN (SELECT id FROM relation)
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.conrelid AND conname = root.conname)

UNION ALL
SELECT step.phase, class, id, step.ddl
FROM relation JOIN pg_index ON indexrelid = id, LATERAL (VALUES
  ('INDEXES', CASE WHEN NOT is_part THEN pg_get_indexdef(id) END),
  ('INDEX_OPTIONS', nullif(concat_ws('; ',
    (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, name)
     FROM pg_inherits WHERE inhrelid = id),
    CASE WHEN is_part AND relkind = 'i' THEN 'ALTER INDEX ' || name || ' SET (' || options || ')' END,
    (SELECT string_agg(format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', name, attnum, attstattarget), '; '
      ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = id AND attstattarget >= 0),
    CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END), '')),
  ('STATES', CASE WHEN indisreplident THEN
    format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname)
  END)) step(phase, ddl)
WHERE step.ddl IS NOT NULL AND (indisvalid OR relkind = 'I')

UNION ALL
SELECT 'STATES', class, id, format('ALTER TABLE ONLY %s %s', name, changes)
FROM relation, concat_ws(', ',
  CASE WHEN relrowsecurity THEN 'ENABLE ROW LEVEL SECURITY' END,
  CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END,
  CASE relreplident WHEN 'f' THEN 'REPLICA IDENTITY FULL' WHEN 'n' THEN 'REPLICA IDENTITY NOTHING' END) changes
WHERE relkind IN ('r', 'p') AND changes <> ''

UNION ALL
SELECT 'STATISTICS', class, id, concat(pg_get_statisticsobjdef(id),
  '; ALTER STATISTICS ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1))
FROM object JOIN pg_statistic_ext s ON class = s.tableoid AND id = s.oid

UNION ALL
SELECT 'TRIGGERS', class, id, CASE WHEN tgparentid = 0 THEN pg_get_triggerdef(id) ELSE '' END
FROM object JOIN pg_trigger t ON class = t.tableoid AND id = t.oid

UNION ALL
SELECT 'TRIGGERS', class, id, pg_get_ruledef(id) FROM object WHERE kind = 'rule' AND NOT is_part

UNION ALL
-- Not compared, because the triggers and rules of a replicated table are switched off on its copies.
SELECT 'STATES', class, id, format('ALTER TABLE ONLY %s %s %s %I', subject::regclass,
  CASE state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, upper(kind COLLATE "C"),
    own_name)
FROM target, object JOIN (
  SELECT tableoid, oid, tgrelid, tgname, tgenabled FROM pg_trigger
  UNION ALL
  SELECT tableoid, oid, ev_class, rulename, ev_enabled
  FROM pg_rewrite) fired(class, id, subject, own_name, state) USING (class, id)
WHERE state <> 'O' AND target.is_real

UNION ALL
SELECT 'TRIGGERS', class, id, concat('CREATE POLICY ', name,
  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
  ' FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
    ELSE 'ALL' END,
  ' TO ' || (SELECT string_agg(role, ', ' ORDER BY role COLLATE "C")
             FROM unnest(polroles) member, coalesce(nullif(member, 0)::regrole::text, 'PUBLIC') role),
  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
FROM object JOIN pg_policy p ON class = p.tableoid AND id = p.oid
