-- The procedures for global indexes, and their view. They only change what is wanted: see index/declared.sql.

CREATE OR REPLACE FUNCTION cleave.indexed_columns(relation regclass, columns text, OUT numbers int2[]) LANGUAGE plpgsql AS $$
DECLARE
  part name;
  number int2;
BEGIN
  IF relation IS NULL OR coalesce(trim(columns), '') = '' THEN
    PERFORM cleave.fail('invalid_parameter_value', 'a global index needs a table and a column', 'Put commas between several.');
  END IF;
  FOREACH part IN ARRAY cleave.key_columns(relation, columns) LOOP
    number := (SELECT attnum FROM pg_attribute WHERE attrelid = relation AND attname = part AND attnum > 0 AND NOT attisdropped);
    IF number IS NULL THEN
      PERFORM cleave.fail('undefined_column', format('table %s has no column "%s"', relation, part),
        'Give the name as it is stored. Put commas between several.');
    ELSIF number = ANY (numbers) THEN
      PERFORM cleave.fail('duplicate_column', format('the index names column %I twice', part), 'Name it once.');
    ELSIF cardinality(numbers) = current_setting('max_index_keys')::int THEN
      PERFORM cleave.fail('too_many_columns', format('an index can have at most %s columns', cardinality(numbers)), 'Name fewer.');
    END IF;
    numbers := numbers || number;
  END LOOP;
END $$;

-- To call it again is to wait again.
CREATE OR REPLACE PROCEDURE cleave.create_global_index(table_name regclass, columns text, mode text DEFAULT 'sync')
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  numbers int2[];
BEGIN
  CALL cleave.begin_declaration('create_global_index');
  CALL cleave.require_declarable(table_name);
  numbers := cleave.indexed_columns(table_name, columns);
  IF mode IN ('sync', 'async') IS NOT TRUE THEN
    PERFORM cleave.fail('invalid_parameter_value', format('invalid mode %L for a global index', mode), 'Use sync or async.');
  ELSIF NOT EXISTS (SELECT FROM cleave.distribution WHERE relation = table_name AND keyspace IS NOT NULL) THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state', format('table %s is not sharded', table_name),
      'Use CREATE INDEX, or call cleave.shard_table first.');
  ELSIF (table_name, numbers, mode = 'async') IN (SELECT relation, column_numbers, synchronous FROM cleave.declared_index) THEN
    PERFORM cleave.fail('duplicate_object',
      format('table %s already has a global index on (%s), in the other mode', table_name, columns),
      'Call cleave.drop_global_index first.');
  END IF;
  INSERT INTO cleave.declared_index VALUES (table_name, numbers, mode = 'sync') ON CONFLICT DO NOTHING;
  CALL cleave.request(jsonb_build_object('kind', 'index', 'table', table_name::oid::bigint, 'columns', numbers::text));
END $$;

CREATE OR REPLACE PROCEDURE cleave.drop_global_index(table_name regclass, columns text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  numbers int2[];
BEGIN
  CALL cleave.begin_declaration('drop_global_index');
  numbers := cleave.indexed_columns(table_name, columns);
  DELETE FROM cleave.declared_index WHERE relation = table_name AND column_numbers = numbers;
  IF NOT FOUND THEN
    PERFORM cleave.fail('undefined_object', format('no global index on (%s) was created for table %s', columns, table_name),
      'See cleave.indexes. That of a unique constraint goes with the constraint, or with cleave.waive_unique.');
  END IF;
END $$;

-- A primary key or a unique constraint has the name of its index.
CREATE OR REPLACE FUNCTION cleave.unique_index_named(relation regclass, name text, OUT index oid) LANGUAGE plpgsql AS $$
BEGIN
  SELECT indexrelid INTO index FROM pg_index JOIN pg_class c ON c.oid = indexrelid
  WHERE indrelid = relation AND indisunique AND indisvalid AND relname = name::name;
  IF NOT FOUND THEN
    PERFORM cleave.fail('undefined_object',
      format('table %s has no primary key, unique constraint or unique index "%s"', relation, name),
      'Give the name as it is stored, such as users_pkey.');
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.waive_unique(table_name regclass, constraint_name text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  waived oid;
BEGIN
  CALL cleave.begin_declaration('waive_unique');
  CALL cleave.require_declarable(cleave.root_of(table_name));
  waived := cleave.unique_index_named(table_name, constraint_name);
  INSERT INTO cleave.waiver SELECT waived, table_name, constraint_name, indkey::text FROM pg_index WHERE indexrelid = waived
  ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE PROCEDURE cleave.enforce_unique(table_name regclass, constraint_name text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  enforced oid;
BEGIN
  CALL cleave.begin_declaration('enforce_unique');
  enforced := cleave.unique_index_named(table_name, constraint_name);
  DELETE FROM cleave.waiver WHERE local_index = enforced;
  IF cleave.is_waived(enforced) THEN
    PERFORM cleave.refuse(format('table %s is a partition, and the waiver is its parent''s', table_name), 'See cleave.indexes.');
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.allow_outside_zone(table_name regclass, columns text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('allow_outside_zone');
  CALL cleave.require_declarable(table_name);
  INSERT INTO cleave.zoneless_column SELECT table_name, unnest(cleave.indexed_columns(table_name, columns)) ON CONFLICT DO NOTHING;
END $$;

-- The check that follows every declaration refuses this while an index holds one of them.
CREATE OR REPLACE PROCEDURE cleave.keep_in_zone(table_name regclass, columns text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  numbers int2[];
BEGIN
  CALL cleave.begin_declaration('keep_in_zone');
  CALL cleave.require_declarable(table_name);
  numbers := cleave.indexed_columns(table_name, columns);
  DELETE FROM cleave.zoneless_column WHERE relation = table_name AND number = ANY (numbers);
END $$;

-- The router gathers a list of dev.cleave.capture.index.Lag. The indexes of native partitions show as one.
CREATE OR REPLACE VIEW cleave.indexes AS
WITH lag AS MATERIALIZED (
  SELECT index AS id, CASE WHEN every(entries IS NOT NULL) THEN sum(entries) END AS entries, max(seconds) AS seconds,
    min('node "' || node || '" does not answer') FILTER (WHERE entries IS NULL) AS remark
  FROM jsonb_to_recordset(cleave.gathered('indexes')) l (index int, node text, entries bigint, seconds float8) GROUP BY index),
part AS (
  SELECT coalesce(d.root, x.indrelid) AS root, x.indexrelid, d.name, d.names,
    i.synchronous, i.ready, b.scanned, least(b.applied, b.scanned) AS applied, coalesce(b.remark, lag.remark) AS remark,
    CASE WHEN i.ready AND i.synchronous THEN 0 ELSE lag.entries END AS entries, lag.seconds
  FROM cleave.global_index i LEFT JOIN cleave.index_build b ON b.index = i.id LEFT JOIN lag USING (id)
  LEFT JOIN cleave.declared_leaf d USING (relation, column_numbers)
  LEFT JOIN pg_index x ON x.indexrelid = coalesce(pg_partition_root(i.local_index), i.local_index)),
whole AS (
  SELECT root, indexrelid, name, names, CASE WHEN synchronous THEN 'sync' ELSE 'async' END AS mode,
    CASE WHEN every(ready) THEN 'ready' ELSE 'building' END AS state,
    avg(CASE WHEN ready THEN 1 ELSE coalesce(0.99 * applied / nullif(scanned, 0), 0) END) AS progress,
    CASE WHEN every(entries IS NOT NULL) THEN sum(entries) END AS entries, max(seconds) AS seconds, min(remark) AS remark
  FROM part WHERE root IS NOT NULL GROUP BY root, indexrelid, name, names, synchronous
  UNION ALL
  SELECT relation, NULL, name, names, CASE WHEN synchronous THEN 'sync' ELSE 'async' END, 'ready', 1, 0, NULL, NULL
  FROM cleave.live_declaration WHERE (relation, names) NOT IN (SELECT root, names FROM cleave.declared_leaf)
  UNION ALL
  SELECT relation, local_index, NULL, NULL, NULL, 'waived', NULL, NULL, NULL, NULL FROM cleave.live_waiver)
SELECT root::regclass::text AS table_name, coalesce(name, c.relname)::text AS name,
  CASE WHEN indexrelid IS NULL THEN cleave.quote_names(names) ELSE (
    SELECT string_agg(pg_get_indexdef(x.indexrelid, n, true), ', ' ORDER BY n)
    FROM pg_index x, generate_series(1, indnkeyatts) n WHERE x.indexrelid = whole.indexrelid) END AS columns,
  indexrelid IS NOT NULL AS is_unique, mode, state, trunc(progress, 2) AS progress, entries::bigint AS waiting,
  CASE WHEN entries IS NOT NULL THEN make_interval(secs => coalesce(seconds, 0)) END AS lag, remark
FROM whole LEFT JOIN pg_class c ON c.oid = indexrelid
ORDER BY 1, 2;
