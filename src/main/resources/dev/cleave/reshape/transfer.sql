-- The mover's steps in a reshape's transaction.

CREATE OR REPLACE FUNCTION cleave.reshaped_tables(job bigint) RETURNS regclass[]
RETURN ARRAY(SELECT relation FROM cleave.wanted_shape WHERE reshape = job ORDER BY relation);

CREATE OR REPLACE FUNCTION cleave.labels(relations regclass[]) RETURNS text[]
RETURN ARRAY(SELECT cleave.label(relation) FROM unnest(relations) relation);

-- A keyspace that the tables leave or enter, and in which partitions are moving.
CREATE OR REPLACE FUNCTION cleave.moving_keyspace(job bigint) RETURNS text
RETURN (
  SELECT min(m.keyspace)
  FROM cleave.wanted_shape w LEFT JOIN cleave.distribution d USING (relation)
  JOIN cleave.open_move m ON m.keyspace IN (w.keyspace, d.keyspace)
  WHERE w.reshape = job);

CREATE OR REPLACE FUNCTION cleave.has_rules(job bigint) RETURNS boolean
RETURN EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (cleave.families(cleave.reshaped_tables(job))));

-- The tables, and those that share a foreign key with them: its checks would miss a row that is between two nodes.
CREATE OR REPLACE FUNCTION cleave.tables_to_freeze(job bigint) RETURNS regclass[]
RETURN (
  SELECT cleave.families(members || ARRAY(
    SELECT coalesce(pg_partition_root(side), side::regclass)
    FROM pg_constraint, unnest(ARRAY[conrelid, confrelid]) side
    WHERE contype = 'f' AND ARRAY[conrelid, confrelid]::regclass[] && members))
  FROM cleave.families(cleave.reshaped_tables(job)) members);

-- On each node. No lock here shuts readers out: a client that is held may keep its read locks until the thaw.
CREATE OR REPLACE PROCEDURE cleave.open_tables(frozen text[], reshaped text[]) LANGUAGE plpgsql AS $$
DECLARE
  members regclass[] := cleave.families(ARRAY(SELECT cleave.table_labelled(unnest(reshaped))));
  command text;
BEGIN
  FOR command IN
    SELECT format('LOCK ONLY %s IN SHARE ROW EXCLUSIVE MODE', cleave.labelled(label))
    FROM unnest(frozen) label WHERE cleave.labelled(label) IS NOT NULL
    UNION ALL
    -- Replica mode silences the other triggers.
    SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname)
    FROM pg_trigger WHERE tgrelid = ANY (members) AND tgenabled IN ('A', 'R')
  LOOP
    EXECUTE command;
  END LOOP;
END $$;

-- On each node, once it has the new facts. Dropping a trigger would shut readers out.
CREATE OR REPLACE PROCEDURE cleave.close_tables() LANGUAGE plpgsql AS $$
BEGIN
  IF cleave.this_node() <> 'home' THEN
    CALL cleave.silence_copies();
  END IF;
  CALL cleave.repair_triggers(may_drop => false);
  CALL cleave.check_links(orphans => true);
END $$;

CREATE OR REPLACE PROCEDURE cleave.analyze_tables(labels text[]) LANGUAGE plpgsql AS $$
DECLARE
  relation regclass;
BEGIN
  FOR relation IN SELECT cleave.labelled(label) FROM unnest(labels) label WHERE cleave.labelled(label) IS NOT NULL LOOP
    EXECUTE format('ANALYZE (SKIP_LOCKED) %s', relation);
  END LOOP;
END $$;

-- An expression for the number of the node that has the row r under a shape, counting from 0 in the order of joining.
CREATE OR REPLACE FUNCTION cleave.owner_sql(shape cleave.shape) RETURNS text STABLE
RETURN coalesce((
  SELECT format('(%L::pg_catalog.int2[])[%s]', array_agg(number ORDER BY positions), cleave.rank_source((shape).keyspace,
    cleave.position_source('r', (shape).keyspace, (shape).key), array_agg(lower(positions) ORDER BY positions)))
  FROM cleave.partition
  JOIN (SELECT name AS node, row_number() OVER (ORDER BY ordinal) - 1 AS number FROM cleave.node) n USING (node)
  WHERE keyspace = (shape).keyspace
  HAVING count(*) > 0), '0::pg_catalog.int2');

-- See dev.cleave.move.reshape.Transfer. An owner is NULL for a replicated table.
CREATE OR REPLACE FUNCTION cleave.transfers(job bigint) RETURNS text
RETURN (
  SELECT cleave.pack(coalesce(json_agg(json_build_object(
    'freight', cleave.freight(leaf.oid),
    'oldOwner', CASE WHEN old.kind <> 'replicated' THEN cleave.owner_sql(old) END,
    'newOwner', CASE WHEN (new.shape).kind <> 'replicated' THEN cleave.owner_sql(new.shape) END)), '[]')::text)
  FROM cleave.new_shape new JOIN cleave.shape old ON old.relation = (new.shape).relation
  CROSS JOIN cleave.family(old.relation) member JOIN pg_class leaf ON leaf.oid = member AND leaf.relkind <> 'p'
  WHERE new.reshape = job);
