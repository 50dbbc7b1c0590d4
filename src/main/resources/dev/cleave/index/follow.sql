-- Keeps the global indexes in line with the schema. Home decides, and every node adopts what it has decided.

-- All entry tables share one keyspace, whose name no user's can have. It starts out spread by the nodes' weights.
CREATE OR REPLACE PROCEDURE cleave.create_index_keyspace() LANGUAGE plpgsql AS $$
DECLARE
  slots CONSTANT int := 16384;
  k cleave.keyspace;
BEGIN
  SELECT 'cleave:index', '{int8}', 'hash', false, 1, setval('cleave.keyspace_id', last_value + 1)
  INTO k.name, k.key_types, k.scheme, k.hash_tags, k.salt, k.id FROM cleave.keyspace_id;
  INSERT INTO cleave.keyspace SELECT k.*;
  INSERT INTO cleave.partition
  SELECT k.name, cleave.interval(start, lead(start) OVER (ORDER BY start)), name
  FROM (
    SELECT name, round(slots * (sum(weight) OVER joined - weight) / sum(weight) OVER ())::int8 AS first,
      round(slots * sum(weight) OVER joined / sum(weight) OVER ()) AS beyond
    FROM cleave.node WINDOW joined AS (ORDER BY ordinal)) run,
    LATERAL (SELECT CASE first WHEN 0 THEN '' ELSE cleave.number_bytes((first - slots / 2) << 50) END) bound (start)
  WHERE first < beyond;
END $$;

-- Takes back whatever ALTER DEFAULT PRIVILEGES has granted.
CREATE OR REPLACE PROCEDURE cleave.revoke_all(object text, owner oid, privileges aclitem[]) LANGUAGE plpgsql AS $$
DECLARE
  role oid;
BEGIN
  FOR role IN SELECT DISTINCT grantee FROM aclexplode(privileges) WHERE grantee <> owner LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %s', object, CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END);
  END LOOP;
END $$;

-- Entry tables lie in cleave_index, where any role can name them but use none. The routines that no role but Cleave's may
-- even name lie in cleave_private. A node that joins is given both schemas as if they were a user's.
CREATE OR REPLACE PROCEDURE cleave.create_index_schemas() LANGUAGE plpgsql AS $$
DECLARE
  made pg_namespace;
BEGIN
  CREATE SCHEMA IF NOT EXISTS cleave_index;
  CREATE SCHEMA IF NOT EXISTS cleave_private;
  FOR made IN SELECT * FROM pg_namespace WHERE nspname IN ('cleave_index', 'cleave_private') LOOP
    IF NOT pg_has_role(made.nspowner, current_user, 'USAGE') THEN
      PERFORM cleave.refuse(format('global indexes need the schema %s, which another role has made', made.nspname),
        'Rename that schema.');
    END IF;
    CALL cleave.revoke_all('SCHEMA ' || made.nspname, made.nspowner, made.nspacl);
  END LOOP;
  GRANT USAGE ON SCHEMA cleave_index TO PUBLIC;
END $$;

CREATE OR REPLACE PROCEDURE cleave.create_entry_table(i cleave.global_index) LANGUAGE plpgsql AS $$
DECLARE
  made pg_class;
BEGIN
  CALL cleave.create_index_schemas();
  EXECUTE i.creation;
  EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', cleave.entry_table(i.id));
  SELECT * INTO made FROM pg_class WHERE oid = cleave.entry_table(i.id)::regclass;
  CALL cleave.revoke_all('TABLE ' || cleave.entry_table(i.id), made.relowner, made.relacl);
  CALL cleave.record_distribution(made.oid, 'cleave:index', '{token}');
END $$;

-- Its trigger, and then the trigger's function, are left to cleave.repair_triggers.
CREATE OR REPLACE PROCEDURE cleave.drop_index(index int) LANGUAGE plpgsql AS $$
DECLARE
  routine regprocedure;
BEGIN
  -- Checks that this transaction has deferred would keep the table from being dropped.
  IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass(cleave.entry_table(index)) AND tgname = 'checked_' || index) THEN
    EXECUTE format($sql$
      CREATE OR REPLACE FUNCTION cleave_private.index_%1$s_check() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      SET CONSTRAINTS cleave_index.checked_%1$s IMMEDIATE$sql$, index);
  END IF;
  DELETE FROM cleave.global_index WHERE id = index;
  DELETE FROM cleave.distribution WHERE relation = to_regclass(cleave.entry_table(index));
  DELETE FROM cleave.index_build b WHERE b.index = drop_index.index;
  EXECUTE format('DROP TABLE IF EXISTS %s, %s CASCADE', cleave.entry_log(index), cleave.entry_table(index));
  FOR routine IN
    SELECT oid FROM pg_proc
    WHERE proname ^@ format('index_%s_', index) AND pronamespace::regnamespace::text IN ('cleave', 'cleave_private')
  LOOP
    EXECUTE 'DROP ROUTINE ' || routine;
  END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE cleave.keep_indexes(indexes cleave.global_index[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning SET standard_conforming_strings = on
SET default_tablespace = '' SET default_table_access_method = heap AS $$
DECLARE
  gone int;
  i cleave.global_index;
  old cleave.global_index;
BEGIN
  FOR gone IN SELECT id FROM cleave.global_index EXCEPT SELECT id FROM unnest(indexes) ORDER BY 1 LOOP
    CALL cleave.drop_index(gone);
  END LOOP;
  FOREACH i IN ARRAY indexes LOOP
    SELECT * INTO old FROM cleave.global_index WHERE id = i.id;
    CONTINUE WHEN old = i;
    DELETE FROM cleave.global_index WHERE id = i.id;
    INSERT INTO cleave.global_index VALUES (i.*);
    -- A node that joins has been given the table with the rest of the schema.
    IF to_regclass(cleave.entry_table(i.id)) IS NULL THEN
      CALL cleave.create_entry_table(i);
    END IF;
    IF NOT (i.synchronous AND i.ready) AND to_regclass(cleave.entry_log(i.id)) IS NULL THEN
      CALL cleave.create_entry_log(i.id);
    END IF;
    IF i.routines IS DISTINCT FROM old.routines THEN
      EXECUTE i.routines;
    END IF;
  END LOOP;
END $$;

-- On home: what the other nodes must know.
CREATE OR REPLACE FUNCTION cleave.index_facts() RETURNS text STABLE
RETURN cleave.pack(jsonb_build_object('map', cleave.facts('{}'), 'indexes', ARRAY(
  SELECT to_jsonb(i) - 'relation' || jsonb_build_object('label', cleave.label(relation)) FROM cleave.global_index i ORDER BY id))::text);

CREATE OR REPLACE PROCEDURE cleave.adopt_index_facts(packed text) LANGUAGE plpgsql AS $$
DECLARE
  facts jsonb := cleave.unpack(packed);
  indexes cleave.global_index[];
BEGIN
  -- Waits for the change before this one, which may have committed on home and not yet here.
  LOCK cleave.keyspace IN SHARE ROW EXCLUSIVE MODE;
  IF facts -> 'indexes' <> '[]' AND NOT EXISTS (SELECT FROM cleave.keyspace WHERE name = 'cleave:index') THEN
    CALL cleave.adopt_facts(facts ->> 'map');
  END IF;
  indexes := ARRAY(
    SELECT jsonb_populate_record(NULL::cleave.global_index,
      item || jsonb_build_object('relation', cleave.table_labelled(item ->> 'label')::oid))
    FROM jsonb_array_elements(facts -> 'indexes') item);
  CALL cleave.keep_indexes(indexes);
END $$;

CREATE OR REPLACE PROCEDURE cleave.adopt_indexes(packed text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  CALL cleave.require_router_call('follow indexes');
  CALL cleave.adopt_index_facts(packed);
END $$;

-- On home: makes, replaces and drops indexes. Returns the facts, and the ids of the new indexes that must now be filled.
-- ALTER COLUMN TYPE and REINDEX CONCURRENTLY give a table's index a new OID, so it is also known by its name.
CREATE OR REPLACE FUNCTION cleave.follow_indexes(OUT facts text, OUT unfilled int[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  wanted cleave.global_index[];
  kept cleave.global_index[] := '{}';
  old cleave.global_index;
  new cleave.global_index;
BEGIN
  CALL cleave.require_router_call('follow indexes');
  LOCK cleave.keyspace IN SHARE ROW EXCLUSIVE MODE;
  CALL cleave.follow_declarations();
  wanted := ARRAY(SELECT w FROM cleave.wanted_indexes() w);
  IF wanted <> '{}' AND NOT EXISTS (SELECT FROM cleave.keyspace WHERE name = 'cleave:index') THEN
    CALL cleave.create_index_keyspace();
  END IF;
  unfilled := '{}';
  FOREACH new IN ARRAY wanted LOOP
    SELECT * INTO old FROM cleave.global_index i
    WHERE relation = new.relation AND layout = new.layout AND (ready OR NOT new.ready)
      AND (file = new.file OR stamp = new.stamp OR local_index = new.local_index)
      AND (local_index = new.local_index OR column_numbers = new.column_numbers
        OR name = new.name AND NOT EXISTS (SELECT FROM unnest(wanted) w WHERE w.local_index = i.local_index))
      AND id NOT IN (SELECT id FROM unnest(kept)) AND to_regclass(cleave.entry_table(id)) IS NOT NULL;
    IF FOUND THEN
      new.id := old.id;
      new.captured := old.captured;
      new.ready := old.ready;
    ELSE
      -- nextval would change the client's lastval().
      new.id := (SELECT setval('cleave.global_index_id', last_value + 1) FROM cleave.global_index_id);
      new.captured := new.ready;
      unfilled := unfilled || ARRAY(SELECT new.id WHERE new.ready);
    END IF;
    kept := kept || CASE WHEN old.digest = new.digest THEN old ELSE cleave.define_index(new) END;
  END LOOP;
  CALL cleave.keep_indexes(kept);
  facts := cleave.index_facts();
END $$;

-- On home, in an upgrade: writes the routines as this release does, and returns the facts. It makes and drops no index.
CREATE OR REPLACE FUNCTION cleave.redefine_indexes() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  wanted CONSTANT cleave.global_index[] := ARRAY(SELECT w FROM cleave.wanted_indexes() w);
  indexes cleave.global_index[] := '{}';
  old cleave.global_index;
  new cleave.global_index;
BEGIN
  FOR old IN SELECT * FROM cleave.global_index LOOP
    SELECT * INTO new FROM unnest(wanted)
    WHERE (relation, name, column_numbers) IS NOT DISTINCT FROM (old.relation, old.name, old.column_numbers);
    new.id := old.id;
    new.layout := old.layout;
    new.captured := old.captured;
    new.ready := old.ready;
    indexes := indexes || CASE WHEN FOUND THEN cleave.define_index(new) ELSE old END;
  END LOOP;
  CALL cleave.keep_indexes(indexes);
  RETURN cleave.index_facts();
END $$;

-- The entry of each row on this node that has one, strays too.
CREATE OR REPLACE FUNCTION cleave.scan_entries(index int, condition text DEFAULT 'true') RETURNS SETOF cleave.entry
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on SET array_nulls = on
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C' AS $$
DECLARE
  i cleave.global_index := (SELECT g FROM cleave.global_index g WHERE id = index);
BEGIN
  RETURN QUERY SELECT * FROM cleave.read_as_owner(i.relation,
    format('WITH source AS (SELECT * FROM %s WHERE %s) SELECT (e).* FROM (%s OFFSET 0) found (e) WHERE (e).token IS NOT NULL',
      cleave.door_source(i.relation), condition, i.query),
    'token int8, "position" bytea, printed text', path => cleave.owners_path(i.relation)) r (token int8, "position" bytea, printed text);
END $$;

-- Records the entries of all this node's rows as just added. The index's new trigger keeps writers out.
CREATE OR REPLACE PROCEDURE cleave.capture_entries(index int)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  t record;
  noted CONSTANT bigint := cleave.entries_noted();
  last bigint;
BEGIN
  CALL cleave.require_router_call('fill index ' || index);
  SELECT relation, k.id AS keyspace INTO t
  FROM cleave.global_index i JOIN cleave.distribution d USING (relation) JOIN cleave.keyspace k ON k.name = d.keyspace
  WHERE i.id = index;
  IF pg_relation_size(t.relation) = 0 THEN
    RETURN;
  END IF;
  CALL cleave.require_read_committed(format('indexing table %s across nodes', t.relation));
  SET CONSTRAINTS cleave.applied DEFERRED;
  WITH added AS (
    INSERT INTO cleave.index_change
    SELECT pg_current_xact_id(), noted + sum(cleave.entry_size(printed)) OVER (ROWS UNBOUNDED PRECEDING), capture_entries.index,
      t.keyspace, token, position, printed, 1
    FROM cleave.scan_entries(capture_entries.index)
    RETURNING number)
  SELECT coalesce(max(number), noted) INTO last FROM added;
  PERFORM set_config('cleave.entries_added', last::text, true);
END $$;
