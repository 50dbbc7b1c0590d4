-- What a guard does while rows leave its node or arrive there. All that leaves one node for one other is a "leg".

-- The columns by which an index finds a table's rows: those of a key, or else the first of some other index, or none.
CREATE OR REPLACE FUNCTION cleave.row_key(member regclass)
RETURNS TABLE (ordinal int, name name, type regtype, equals text, is_key boolean, index oid)
LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY WITH part AS (
    SELECT i.indexrelid, i.indisprimary, i.indisunique, n, a.attname, a.atttypid, a.attnotnull, i.indclass[n] AS class,
      a.attnum, d.key_numbers, coalesce(a.attcollation = i.indcollation[n], false) AS usable
    FROM pg_index i JOIN cleave.distribution d ON d.relation = i.indrelid
    CROSS JOIN generate_series(0, i.indnkeyatts - 1) n
    LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
    WHERE i.indrelid = member AND i.indisvalid AND i.indpred IS NULL),
  best AS (
    SELECT indexrelid, indisunique AND bool_and(usable AND attnotnull) AND array_agg(attnum) @> key_numbers AS is_key
    FROM part JOIN pg_class x ON x.oid = indexrelid JOIN pg_am m ON m.oid = x.relam AND m.amname = 'btree'
    GROUP BY indexrelid, indisunique, indisprimary, x.relname, key_numbers HAVING bool_or(n = 0 AND usable)
    ORDER BY is_key DESC, indisprimary DESC, bool_or(n = 0 AND attnum = ANY (key_numbers)) DESC, x.relname LIMIT 1)
  SELECT n, attname, cleave.base_type(atttypid), format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname),
    best.is_key, indexrelid
  FROM best JOIN part USING (indexrelid) JOIN pg_opclass c ON c.oid = class
  JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
  JOIN pg_operator o ON o.oid = amopopr
  WHERE best.is_key OR n = 0;
END $$;

-- A value as text that does not depend on the writer's settings. A cast would not do, as a type's owner can replace it.
CREATE OR REPLACE FUNCTION cleave.printed(value anyelement) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET datestyle = 'ISO' SET intervalstyle = 'postgres'
SET timezone = 'UTC' SET extra_float_digits = 3 SET bytea_output = 'hex' SET lc_monetary = 'C'
SET quote_all_identifiers = off AS $$
BEGIN
  RETURN format('%s', value);
END $$;

CREATE OR REPLACE FUNCTION cleave.row_digest(printed text) RETURNS text STABLE
RETURN encode(sha256(convert_to(printed, 'UTF8')), 'base64');

-- Each keyspace has a sequence that holds the last leg closed, since a sequence reads the same from every snapshot.
-- A node's legs in one keyspace close in the order of their numbers.
CREATE OR REPLACE FUNCTION cleave.closed_sequence(keyspace text) RETURNS text STABLE
RETURN 'cleave.closed_' || left(encode(sha256(convert_to(keyspace, 'UTF8')), 'hex'), 32);

-- The first half of a leg's advisory lock. It spells "clev" in ASCII.
CREATE OR REPLACE FUNCTION cleave.barrier() RETURNS int IMMUTABLE RETURN 1668048246;

-- Whether a foreign key may be carrying a change of a replicated table on to this node's rows, strays included.
CREATE OR REPLACE FUNCTION cleave.in_cascade() RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM cleave.distribution
    WHERE keyspace IS NULL AND (NOT current_setting('track_counts')::boolean
      OR pg_stat_get_xact_tuples_updated(relation) + pg_stat_get_xact_tuples_deleted(relation) > 0));
END $$;

-- The mover closes the leg and then takes the lock alone. So a writer either is waited for, or finds the leg closed.
CREATE OR REPLACE FUNCTION cleave.log_change(leg int, closed regclass, relation oid, identity text[], place tid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pg_advisory_xact_lock_shared(cleave.barrier(), leg);
  IF pg_sequence_last_value(closed) >= leg THEN
    IF NOT cleave.in_cascade() THEN
      PERFORM cleave.fail('serialization_failure',
        format('this row of table %s is leaving node "%s"', relation::regclass, cleave.this_node()),
        'Run the transaction again, through a router.');
    END IF;
  END IF;
  INSERT INTO cleave.move_log VALUES (leg, relation, identity, place);
END $$;

-- Without a key, a row's identity is its position, a digest of all of it, and the column that an index can find.
-- The comments make the text change with a column's type, which the plans of the old text would not survive.
CREATE OR REPLACE FUNCTION cleave.identity_source(member regclass, version text, position_source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN (
    SELECT format('ARRAY[%s]', concat_ws(', ',
      CASE WHEN bool_or(is_key) IS NOT TRUE
        THEN format($sql$pg_catalog.encode(%s, 'hex'), cleave.row_digest(cleave.printed(%s))$sql$, position_source, version) END,
      string_agg(format(
        CASE WHEN type = ANY ('{int2,int4,int8,text,varchar,uuid}'::regtype[])
          THEN $sql$CASE WHEN pg_catalog.num_nulls(%1$s) OPERATOR(pg_catalog.=) 0 THEN pg_catalog.concat(%1$s) END /* %2$s */$sql$
          ELSE 'cleave.printed(%s) /* %s */' END,
        cleave.field_source(version, name), a.atttypid), ', ' ORDER BY ordinal)))
    FROM cleave.row_key(member) JOIN pg_attribute a ON a.attrelid = member AND a.attname = name);
END $$;

-- Whether a row has a new position, and a router is there to carry it. Only the router knows who owns positions that
-- are changing hands, so such a row departs from those too.
CREATE OR REPLACE FUNCTION cleave.departing_source(old_position text, new_position text) RETURNS text STABLE
RETURN format($sql$(cleave.may_depart()
    AND CASE WHEN TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN %s OPERATOR(pg_catalog.<>) %s ELSE true END)$sql$,
  old_position, new_position);

-- The statements that a table's guard runs for the legs of its keyspace, before it tests who owns the row.
-- Only a cascade may change a stray. On a target that is logged too, so that the row is read from the source afresh.
CREATE OR REPLACE FUNCTION cleave.transit_source(member regclass, space text, key name[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_position text := cleave.position_source('OLD', space, key);
  new_position text := cleave.position_source('NEW', space, key);
  old_identity text := cleave.identity_source(member, 'OLD', old_position);
  new_identity text := cleave.identity_source(member, 'NEW', new_position);
  has_key boolean := EXISTS (SELECT FROM cleave.row_key(member) WHERE is_key);
  source text := '';
  t record;
BEGIN
  FOR t IN
    SELECT leg, role,
      format($if$TG_OP OPERATOR(pg_catalog.<>) 'INSERT' AND %s$if$,
        cleave.sealed_within_source(old_position, positions)) AS was_in,
      format($if$TG_OP OPERATOR(pg_catalog.<>) 'DELETE' AND %s$if$,
        cleave.sealed_within_source(new_position, positions)) AS is_in,
      format('PERFORM cleave.log_change(%s, %L, TG_RELID', leg, cleave.closed_sequence(space)) AS log
    FROM cleave.transit WHERE keyspace = space AND role <> 'arrived'
    ORDER BY role = 'leaving', leg
  LOOP
    IF t.role = 'leaving' THEN
      source := source || format($leaving$
  IF %1$s THEN
    was := %4$s;
    %3$s, was, NULL);
  END IF;
  IF %2$s%5$s AND NOT %7$s THEN
    %3$s, %6$s);
  END IF;$leaving$, t.was_in, t.is_in, t.log, old_identity,
        CASE WHEN has_key THEN format(' AND (was OPERATOR(pg_catalog.=) %s) IS NOT TRUE', new_identity) END,
        CASE WHEN has_key THEN new_identity || ', NULL' ELSE 'NULL, NEW.ctid' END,
        cleave.departing_source(old_position, new_position));
    ELSIF t.role IN ('closed', 'dropped') THEN
      source := source || format($closed$
  IF %1$s THEN
    IF NOT cleave.in_cascade() OR TG_OP OPERATOR(pg_catalog.=) 'UPDATE' AND %3$s OPERATOR(pg_catalog.<>) %4$s THEN
      PERFORM cleave.reject_dropped_row(TG_RELID, %5$s, %3$s);
    END IF;
  END IF;
  IF %2$s THEN
    IF TG_OP OPERATOR(pg_catalog.=) 'INSERT' THEN
      PERFORM cleave.reject_dropped_row(TG_RELID, %5$s, %4$s);
    ELSIF %3$s OPERATOR(pg_catalog.<>) %4$s THEN
      PERFORM cleave.reject_dropped_row(TG_RELID, %5$s, %4$s);
    END IF;
  END IF;$closed$, t.was_in, t.is_in, old_position, new_position, t.leg);
    ELSE
      source := source || format($stray$
  IF %1$s THEN
    IF NOT cleave.accepts_by_now(TG_RELID, %2$s) THEN
      IF NOT cleave.in_cascade() OR TG_OP OPERATOR(pg_catalog.=) 'UPDATE' AND %2$s OPERATOR(pg_catalog.<>) %3$s THEN
        PERFORM cleave.reject_row(TG_RELID);
      END IF;%4$s
      RETURN NULL;
    END IF;
  END IF;$stray$, t.was_in, old_position, new_position, CASE WHEN t.role = 'arriving' THEN format($arriving$
      INSERT INTO cleave.move_log VALUES (%1$s, TG_RELID, %2$s);
      IF TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN
        INSERT INTO cleave.move_log VALUES (%1$s, TG_RELID, %3$s);
      END IF;$arriving$, t.leg, old_identity, new_identity) END);
    END IF;
  END LOOP;
  RETURN source;
END $$;
