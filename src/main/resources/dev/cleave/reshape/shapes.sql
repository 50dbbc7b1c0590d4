-- How one node takes a table's shape away and records another.

CREATE OR REPLACE VIEW cleave.shape AS
SELECT relation,
  CASE WHEN d.relation IS NULL THEN 'plain' WHEN d.keyspace IS NULL THEN 'replicated' ELSE 'sharded' END AS kind,
  d.keyspace, coalesce(d.key_names, '{}') AS key
FROM cleave.user_relation LEFT JOIN cleave.distribution d USING (relation);

-- A table and its native partitions.
CREATE OR REPLACE FUNCTION cleave.family(relation regclass) RETURNS SETOF regclass
BEGIN ATOMIC
  SELECT relation UNION SELECT relid FROM pg_partition_tree(relation);
END;

-- When each trigger and rule fires, but for Cleave's own. A foreign key's triggers have other names on each node.
CREATE OR REPLACE VIEW cleave.firing AS
SELECT t.tgrelid::regclass AS relation, t.tgconstrrelid::regclass AS partner, 'TRIGGER' AS kind, t.tgname AS name,
  CASE WHEN t.tgisinternal THEN concat_ws(' ', k.conname, p.proname, cleave.label(t.tgconstrrelid))
    ELSE t.tgname::text END AS known_as,
  t.tgenabled::text AS firing
FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid LEFT JOIN pg_constraint k ON k.oid = t.tgconstraint
WHERE p.pronamespace <> 'cleave'::regnamespace
UNION ALL
SELECT ev_class, 0, 'RULE', rulename, rulename::text, ev_enabled::text FROM pg_rewrite;

CREATE OR REPLACE FUNCTION cleave.families(roots regclass[]) RETURNS regclass[]
RETURN ARRAY(SELECT DISTINCT cleave.family(root) FROM unnest(roots) root);

-- On home: what the nodes need in order to forget these tables' shapes. Only home knows how the triggers of a
-- replicated table are meant to fire, as they are silenced on the copies.
CREATE OR REPLACE FUNCTION cleave.farewell(roots regclass[], must_be_empty boolean) RETURNS text
RETURN (
  SELECT cleave.pack(jsonb_build_object(
    'labels', ARRAY(SELECT cleave.label(root) FROM unnest(roots) root),
    'must_be_empty', must_be_empty,
    'firings', (
      SELECT jsonb_object_agg(concat_ws(' ', cleave.label(relation), kind, known_as), firing)
      FROM cleave.firing WHERE firing <> 'O' AND (relation = ANY (members) OR partner = ANY (members))))::text)
  FROM cleave.families(roots) members);

CREATE OR REPLACE FUNCTION cleave.table_labelled(label text, OUT relation regclass) LANGUAGE plpgsql STABLE AS $$
BEGIN
  relation := cleave.labelled(label);
  IF relation IS NULL THEN
    PERFORM cleave.fail('undefined_table', format('node "%s" lacks the table', cleave.this_node()),
      'It was created on home without a router. Create it through one.');
  END IF;
END $$;

-- Makes the tables plain in this node's facts, and keeps writers out of them until the transaction ends.
CREATE OR REPLACE PROCEDURE cleave.forget_shapes(packed text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  farewell jsonb := cleave.unpack(packed);
  roots regclass[] := ARRAY(SELECT cleave.table_labelled(jsonb_array_elements_text(farewell -> 'labels')));
  members regclass[];
  member regclass;
  command text;
BEGIN
  EXECUTE format('LOCK %s IN SHARE ROW EXCLUSIVE MODE', array_to_string(roots, ', '));
  members := cleave.families(roots);
  FOR member IN SELECT unnest(members) WHERE (farewell -> 'must_be_empty')::boolean LOOP
    IF cleave.has_rows(member) THEN
      PERFORM cleave.fail('active_sql_transaction',
        format('table %s has rows, which cannot be moved inside a transaction block', member),
        'Send the call by itself, with autocommit on. Calls in one message take effect together.');
    END IF;
  END LOOP;
  DELETE FROM cleave.distribution WHERE relation = ANY (members);

  FOR command IN
    SELECT format('ALTER TABLE ONLY %s %s %s %I', relation,
      CASE wanted WHEN 'O' THEN 'ENABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA'
        ELSE 'DISABLE' END,
      kind, name)
    FROM cleave.firing,
      coalesce(farewell -> 'firings' ->> concat_ws(' ', cleave.label(relation), kind, known_as), 'O') wanted
    WHERE (relation = ANY (members) OR partner = ANY (members)) AND firing <> wanted
  LOOP
    EXECUTE command;
  END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE cleave.record_shape(new cleave.shape) LANGUAGE plpgsql AS $$
DECLARE
  member regclass;
BEGIN
  FOR member IN SELECT cleave.family(new.relation) WHERE new.kind <> 'plain' LOOP
    CALL cleave.record_distribution(member, new.keyspace, new.key);
  END LOOP;
END $$;
