-- On home: which global indexes the schema calls for.

-- The unique indexes whose equal values may lie under different keys, so that no node can keep them alone.
-- OFFSET keeps a caller's costly conditions from being tried on every index of the database.
CREATE OR REPLACE VIEW cleave.keyless_index AS
SELECT d.relation, d.keyspace, i.indexrelid::regclass AS local_index, x.relname AS name
FROM cleave.distribution d JOIN pg_index i ON i.indrelid = d.relation JOIN pg_class x ON x.oid = i.indexrelid
WHERE i.indisunique AND NOT i.indisexclusion AND i.indisvalid AND x.relkind = 'i' AND EXISTS (
  SELECT FROM unnest(d.key_numbers) key
  WHERE NOT EXISTS (
    SELECT FROM generate_series(0, i.indnkeyatts - 1) n
    WHERE i.indkey[n] = key
      AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = i.indcollation[n] AND NOT collisdeterministic)))
OFFSET 0;

-- Why no entry can hold the values of an index, or NULL. Reading one would run the checks of a domain inside it, which
-- are users' code, as a superuser.
CREATE OR REPLACE FUNCTION cleave.values_obstacle(local_index regclass) RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  IF (SELECT concat(indexprs, indpred) ~ ':varattno 0 ' FROM pg_index WHERE indexrelid = local_index) THEN
    RETURN 'it refers to the whole row';
  ELSIF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = local_index AND atttypid >= 16384) THEN
    RETURN NULL;
  END IF;
  RETURN (
    SELECT 'it has a domain inside an array, a range or a composite'
    FROM cleave.types_in(local_index) type JOIN pg_type t ON t.oid = type, LATERAL (
      VALUES (typelem)
      UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid
      UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) inside (part)
    WHERE (SELECT typtype FROM pg_type WHERE oid = part OFFSET 0) = 'd' LIMIT 1);
END $$;

-- Why a table's own index cannot be made global, or NULL.
CREATE OR REPLACE FUNCTION cleave.index_obstacle(local_index regclass) RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN CASE
    WHEN NOT EXISTS (SELECT FROM cleave.node WHERE name <> 'home') THEN 'the cluster has one node'
    WHEN (SELECT relpersistence = 'u' FROM pg_class WHERE oid = local_index) THEN 'the table is unlogged'
    ELSE cleave.values_obstacle(local_index) END;
END $$;

-- One that is wanted "ready" is filled in the transaction that makes it. Any other is built in the background.
CREATE OR REPLACE VIEW cleave.wanted_index AS
SELECT relation, local_index::oid, NULL::int2[] AS column_numbers, name, true AS synchronous,
  spread AND local_index NOT IN (TABLE cleave.concurrent_index) AS ready
FROM cleave.keyless_index JOIN (SELECT keyspace, spread FROM cleave.share) s USING (keyspace)
WHERE (spread OR keyspace IN (SELECT keyspace FROM cleave.spreading))
  AND cleave.index_obstacle(local_index) IS NULL AND NOT cleave.is_waived(local_index)
UNION ALL
SELECT relation, NULL, column_numbers, name, synchronous, false FROM cleave.declared_leaf;

-- The type in which an entry holds a value.
CREATE OR REPLACE FUNCTION cleave.entry_type(type regtype) RETURNS regtype STABLE
RETURN CASE cleave.base_type(type) WHEN 'varchar'::regtype THEN 'text'::regtype WHEN 'cstring'::regtype THEN 'name'::regtype
  ELSE cleave.base_type(type) END;

-- The indexed values. An expression has the number 0, and a column that no index of the table describes has no class.
CREATE OR REPLACE FUNCTION cleave.index_parts(i cleave.global_index)
RETURNS TABLE (n int, number int2, type regtype, collation_id oid, class oid) LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
  RETURN QUERY
  SELECT p.n::int, p.number, cleave.entry_type(coalesce(a.atttypid, own.atttypid)),
    coalesce(x.indcollation[p.n - 1], a.attcollation), x.indclass[p.n - 1]
  FROM (SELECT) one LEFT JOIN pg_index x ON x.indexrelid = i.local_index
  CROSS JOIN unnest(coalesce(i.column_numbers, (x.indkey::int2[])[:x.indnkeyatts - 1])) WITH ORDINALITY p (number, n)
  LEFT JOIN pg_attribute a ON a.attrelid = i.relation AND a.attnum = p.number
  LEFT JOIN pg_attribute own ON own.attrelid = i.local_index AND own.attnum = p.n
  ORDER BY p.n;
END $$;

-- The columns that a row's entry is made from, its key among them.
CREATE OR REPLACE FUNCTION cleave.index_inputs(i cleave.global_index) RETURNS SETOF pg_attribute LANGUAGE plpgsql STABLE ROWS 3 AS $$
BEGIN
  RETURN QUERY
  SELECT * FROM pg_attribute
  WHERE attrelid = i.relation AND attnum > 0 AND attnum = ANY (i.column_numbers
    || (SELECT key_numbers FROM cleave.distribution WHERE relation = i.relation)
    || (SELECT indkey::int2[] FROM pg_index WHERE indexrelid = i.local_index)
    || ARRAY(
      SELECT refobjsubid::int2 FROM pg_depend
      WHERE classid = 'pg_class'::regclass AND objid = i.local_index AND refclassid = classid AND refobjid = i.relation))
  ORDER BY attnum;
END $$;

-- The columns by which a row finds its native partition.
CREATE OR REPLACE FUNCTION cleave.partition_columns(member regclass) RETURNS name[] STABLE
RETURN ARRAY(
  SELECT DISTINCT attname FROM pg_partition_ancestors(member) parent
  JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = parent AND refclassid = classid AND refobjid = objid AND deptype = 'i'
  JOIN pg_attribute ON attrelid = objid AND attnum = objsubid ORDER BY 1);

-- The wanted indexes, as yet without ids and SQL. A layout has numbers for names, so that renaming changes only the digest.
CREATE OR REPLACE FUNCTION cleave.wanted_indexes() RETURNS SETOF cleave.global_index
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET timezone = 'UTC' SET bytea_output = hex
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
  i cleave.global_index;
BEGIN
  FOR i.relation, i.local_index, i.column_numbers, i.name, i.synchronous, i.ready IN
    SELECT relation, local_index, column_numbers, name, synchronous, ready FROM cleave.wanted_index ORDER BY relation, name
  LOOP
    SELECT c.relfilenode, inputs.stamp,
      md5(concat(parts.layout, (d.keyspace, d.key_numbers, i.synchronous, x.indisunique, x.indnullsnotdistinct, k.condeferrable,
        k.condeferred), regexp_replace(concat(x.indexprs, x.indpred), ':(location|list_start|list_end|vartypmod|\w+format) -?\d+', '', 'g'))),
      concat(parts.names, inputs.names, i.relation, i.name, pg_get_userbyid(c.relowner), pg_get_indexdef(i.local_index),
        CASE WHEN c.relispartition THEN cleave.partition_columns(i.relation) END)
    INTO i.file, i.stamp, i.layout, i.digest
    FROM pg_class c JOIN cleave.distribution d ON d.relation = c.oid
    LEFT JOIN pg_index x ON x.indexrelid = i.local_index
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.conindid = i.local_index AND k.contype IN ('p', 'u'),
    (SELECT array_agg((number, type::oid, collation_id, class)) AS layout, array_agg(type) AS names FROM cleave.index_parts(i)) parts,
    (SELECT array_agg((attname, atttypid, atttypmod, attcollation, attgenerated)) AS names,
       array_agg((SELECT (xmin, cmin) FROM pg_attribute WHERE attrelid = a.attrelid AND attnum = a.attnum))::text AS stamp
     FROM cleave.index_inputs(i) a) inputs
    WHERE c.oid = i.relation;
    i.digest := md5(concat(i.digest, i.layout, (i.file, i.stamp, i.local_index)));
    RETURN NEXT i;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION cleave.entry_table(index int) RETURNS text IMMUTABLE
RETURN 'cleave_index.entries_' || index::text;

-- Whether cleave.follow_indexes has anything to do. Every DDL statement asks.
CREATE OR REPLACE FUNCTION cleave.indexes_outdated() RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM cleave.global_index) THEN
    RETURN EXISTS (SELECT FROM cleave.wanted_index);
  END IF;
  RETURN EXISTS (
    SELECT FROM cleave.global_index old FULL JOIN cleave.wanted_indexes() new USING (digest)
    WHERE old.id IS NULL OR new.relation IS NULL OR new.ready AND NOT old.ready OR to_regclass(cleave.entry_table(old.id)) IS NULL);
END $$;
