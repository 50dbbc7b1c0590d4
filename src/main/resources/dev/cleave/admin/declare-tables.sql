-- The procedures that give a table its shape: plain, replicated, or sharded by a key in a keyspace. Where no row has to
-- move that is a declaration in the caller's transaction. Otherwise they plan a reshape, for which the caller waits.

-- Refuses what is not a user's own table.
CREATE PROCEDURE cleave.require_declarable(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
  IF relation IS NULL THEN
    PERFORM cleave.fail('invalid_parameter_value', 'the table must not be NULL', 'Give its name.');
  END IF;
  IF EXISTS (
    SELECT FROM cleave.family(relation) member
    WHERE member NOT IN (SELECT r.relation FROM cleave.user_relation r WHERE relkind <> 'S' AND NOT in_extension))
  THEN
    PERFORM cleave.refuse(format('%s is not an ordinary table', relation),
      'Views, sequences, and temporary, foreign, system and extensions'' tables cannot be sharded or replicated.');
  END IF;
  EXECUTE format('LOCK %s IN ACCESS SHARE MODE', relation);
  IF pg_partition_root(relation) <> relation THEN
    PERFORM cleave.refuse(format('table %s is a partition', relation),
      format('Declare %s, and its partitions follow.', pg_partition_root(relation)));
  END IF;
END $$;

-- Refuses a column that cannot be a key in the keyspace, and returns the keyspace: for NULL, the type's default one.
CREATE FUNCTION cleave.keyspace_for(relation regclass, key text, keyspace text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  a pg_attribute;
  hashed_as regtype;
  wanted regtype;
BEGIN
  SELECT * INTO a FROM pg_attribute
  WHERE attrelid = relation AND attname = key::name AND attnum > 0 AND NOT attisdropped;
  IF NOT FOUND AND key LIKE '%,%' THEN
    PERFORM cleave.refuse('keys of several columns are not supported', 'Shard by one column.');
  ELSIF NOT FOUND THEN
    PERFORM cleave.fail('undefined_column', format('table %s has no column "%s"', relation, key),
      'Give the name as it is stored, without quotes.');
  END IF;
  CALL cleave.require_key_type(a.atttypid);
  IF EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) THEN
    PERFORM cleave.refuse(
      format('column %I has a nondeterministic collation, so equal keys could lie on different nodes', key),
      'Give the column a deterministic collation.');
  END IF;

  hashed_as := cleave.hashed_as(a.atttypid);
  IF keyspace IS NULL THEN
    keyspace := 'default_' || (SELECT replace(typname, 'int8', 'bigint') FROM pg_type WHERE oid = hashed_as);
    IF NOT EXISTS (SELECT FROM cleave.keyspace k WHERE k.name = keyspace_for.keyspace) THEN
      CALL cleave.new_keyspace(keyspace, hashed_as);
    END IF;
  END IF;
  wanted := cleave.key_type_of(keyspace);
  IF cleave.hashed_as(wanted) <> hashed_as OR a.attlen > (SELECT typlen FROM pg_type WHERE oid = wanted) THEN
    PERFORM cleave.fail('datatype_mismatch',
      format('column %I has the type %s, but keyspace "%s" has keys of type %s',
        key, a.atttypid::regtype, keyspace, wanted),
      'Use a keyspace of the column''s type.');
  END IF;
  RETURN keyspace;
END $$;

CREATE FUNCTION cleave.has_rows(relation regclass, OUT has boolean) LANGUAGE plpgsql AS $$
BEGIN
  has := pg_relation_size(relation) > 0;
  IF has THEN
    CALL cleave.require_read_committed(format('declaring table %s, which has been written to,', relation));
    EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s)', relation) INTO has;
  END IF;
END $$;

CREATE FUNCTION cleave.lies_on_home(kind text, keyspace text) RETURNS boolean STABLE
RETURN CASE kind
  WHEN 'plain' THEN true
  WHEN 'replicated' THEN cleave.other_nodes() = '{}'
  ELSE NOT (SELECT spread FROM cleave.share s WHERE s.keyspace = lies_on_home.keyspace) END;

-- Whether home has rows in the table, or in a plain one that foreign keys tie to it and that may have to go with it.
CREATE FUNCTION cleave.brings_rows(relation regclass) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN EXISTS (
    WITH RECURSIVE tied (member) AS (
      SELECT brings_rows.relation
      UNION
      SELECT s.relation
      FROM tied JOIN pg_constraint k ON k.contype = 'f' AND member IN (k.conrelid, k.confrelid)
      JOIN cleave.shape s ON s.relation IN (k.conrelid, k.confrelid) AND s.kind = 'plain')
    SELECT FROM tied, cleave.family(member) part WHERE cleave.has_rows(part));
END $$;

-- A transaction that has made or written a table may go on to use it, and so cannot leave its copies for later.
CREATE FUNCTION cleave.was_written(relation regclass) RETURNS boolean
RETURN EXISTS (
  SELECT FROM pg_locks l
  WHERE l.pid = pg_backend_pid() AND l.relation = was_written.relation AND l.mode <> 'AccessShareLock');

CREATE PROCEDURE cleave.declare_shape(old cleave.shape, new cleave.shape) LANGUAGE plpgsql AS $$
DECLARE
  from_home boolean := cleave.lies_on_home(old.kind, old.keyspace);
  to_home boolean := cleave.lies_on_home(new.kind, new.keyspace);
  must_be_empty boolean := NOT (from_home AND (to_home OR new.kind = 'replicated'));
  farewell text := cleave.farewell(ARRAY[old.relation], must_be_empty);
  member regclass;
BEGIN
  CALL cleave.forget_shapes(farewell);
  IF old.kind <> 'plain' THEN
    CALL cleave.request(jsonb_build_object('kind', 'forget', 'farewell', farewell));
  END IF;
  CALL cleave.record_shape(new);
  CALL cleave.request(jsonb_build_object('kind', 'declare', 'table', new.relation::oid::bigint));
  FOR member IN SELECT cleave.family(new.relation) WHERE new.kind = 'replicated' AND NOT to_home LOOP
    IF cleave.has_rows(member) THEN
      CALL cleave.capture_rows(member);
    END IF;
  END LOOP;
END $$;

CREATE PROCEDURE cleave.give_shape(routine text, relation regclass, kind text, keyspace text, key text)
LANGUAGE plpgsql AS $$
DECLARE
  old cleave.shape;
  new cleave.shape;
BEGIN
  CALL cleave.begin_declaration(routine);
  CALL cleave.require_declarable(relation);
  SELECT * INTO old FROM cleave.shape s WHERE s.relation = give_shape.relation;
  new := (relation, kind, CASE WHEN kind = 'sharded' THEN cleave.keyspace_for(relation, key, keyspace) END, key::name);

  IF cleave.joins_reshape(new) OR old IS NOT DISTINCT FROM new THEN
    RETURN;
  ELSIF routine = 'shard_table' AND old.kind <> 'plain' THEN
    PERFORM cleave.refuse(
      format('table %s is already %s', relation,
        coalesce('sharded by ' || quote_ident(old.key) || ' in keyspace "' || old.keyspace || '"', 'replicated')),
      'To change that, call cleave.reshard_table.');
  END IF;

  IF cleave.in_block() THEN
    CALL cleave.declare_shape(old, new);
  ELSIF NOT cleave.lies_on_home(old.kind, old.keyspace) THEN
    CALL cleave.plan_reshape(new);
  ELSIF cleave.lies_on_home(new.kind, new.keyspace) OR kind = 'replicated' AND cleave.was_written(relation) THEN
    CALL cleave.declare_shape(old, new);
  ELSIF cleave.brings_rows(relation) THEN
    CALL cleave.plan_reshape(new);
  ELSE
    CALL cleave.declare_shape(old, new);
  END IF;
END $$;

CREATE PROCEDURE cleave.shard_table(table_name regclass, key text, keyspace text DEFAULT NULL)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.give_shape('shard_table', table_name, 'sharded', keyspace, key);
END $$;

CREATE PROCEDURE cleave.reshard_table(table_name regclass, key text, keyspace text DEFAULT NULL)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.give_shape('reshard_table', table_name, 'sharded', keyspace, key);
END $$;

CREATE PROCEDURE cleave.replicate_table(table_name regclass)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.give_shape('replicate_table', table_name, 'replicated', NULL, NULL);
END $$;

CREATE PROCEDURE cleave.unshard_table(table_name regclass)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.give_shape('unshard_table', table_name, 'plain', NULL, NULL);
END $$;
