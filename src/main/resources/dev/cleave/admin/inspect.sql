-- Each of the first three answers for one node, with packed JSON that maps the labels of tables to figures.
-- Their "positions" map each keyspace to a multirange. They come from the statement's epoch, as those of any query do: the
-- node's own facts may be a step ahead or behind while a partition moves.

-- Of a sharded table, only the rows without one of the positions, which are those of its strays.
CREATE OR REPLACE FUNCTION cleave.count_rows(positions jsonb) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
  counted bigint;
  pairs text[] := '{}';
BEGIN
  FOR t IN
    SELECT relation, CASE WHEN positions ? d.keyspace THEN 'WHERE NOT ' || cleave.within_source(
      cleave.position_source('r', d.keyspace, d.key_names), (positions ->> d.keyspace)::cleave.intervals) END AS filter
    FROM cleave.user_relation LEFT JOIN cleave.distribution d USING (relation)
    WHERE relkind <> 'S' AND NOT relispartition AND NOT in_extension AND d.keyspace IS DISTINCT FROM 'cleave:index'
      AND (d.relation IS NOT NULL OR cleave.this_node() = 'home')
  LOOP
    SELECT coalesce(sum(cleave.read_value(member, 'count(*)', t.filter)::bigint), 0) INTO counted
    FROM cleave.family(t.relation) member JOIN pg_class c ON c.oid = member AND c.relkind <> 'p';
    pairs := pairs || cleave.label(t.relation) || counted::text;
  END LOOP;
  RETURN cleave.pack(json_object(pairs)::text);
END $$;

-- The positions are those that the node owns or may have strays of.
CREATE OR REPLACE FUNCTION cleave.count_misplaced(positions jsonb) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
  counted bigint;
  pairs text[] := '{}';
BEGIN
  FOR t IN
    SELECT relation, CASE WHEN d.keyspace IS NULL THEN 'false'
      ELSE cleave.within_source(cleave.position_source('r', d.keyspace, d.key_names),
        coalesce((count_misplaced.positions ->> d.keyspace)::cleave.intervals, s.positions)) END AS owned
    FROM cleave.user_relation LEFT JOIN cleave.distribution d USING (relation) LEFT JOIN cleave.share s USING (keyspace)
    WHERE relkind = 'r' AND NOT in_extension
      AND CASE WHEN cleave.this_node() = 'home' THEN s.spread ELSE d.relation IS NULL OR d.keyspace IS NOT NULL END
  LOOP
    counted := cleave.read_value(t.relation, 'count(*)', format('WHERE NOT (%s)', t.owned));
    IF counted > 0 THEN
      pairs := pairs || cleave.label(t.relation) || counted::text;
    END IF;
  END LOOP;
  RETURN cleave.pack(json_object(pairs)::text);
END $$;

-- Of every replicated table; or of the given ones only, which then stay closed to writers until the transaction ends.
CREATE OR REPLACE FUNCTION cleave.digest_copies(labels text[]) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET bytea_output = hex
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C' AS $$
DECLARE
  member regclass;
  digest text;
  pairs text[] := '{}';
BEGIN
  FOR member IN
    SELECT relation FROM cleave.user_relation JOIN cleave.distribution USING (relation)
    WHERE relkind = 'r' AND keyspace IS NULL AND (labels IS NULL OR cleave.label(relation) = ANY (labels))
  LOOP
    IF labels IS NOT NULL THEN
      EXECUTE format('LOCK ONLY %s IN SHARE MODE', member);
    END IF;
    digest := cleave.read_value(member, format($sql$
      format('%%s rows with checksum %%s', count(*),
        to_hex(coalesce(sum(hashtextextended(format('%%s', ROW(%s)) COLLATE "C", 0)) %% 9223372036854775807, 0)::bigint))$sql$,
      cleave.columns_source(member)));
    pairs := pairs || cleave.label(member) || digest;
  END LOOP;
  RETURN cleave.pack(json_object(pairs)::text);
END $$;

-- On home: the partitions of spread lists that lie outside their zones and are not on their way, as packed problems.
CREATE OR REPLACE FUNCTION cleave.partitions_outside_zones() RETURNS text STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN cleave.pack(to_json(ARRAY(
  SELECT json_build_object('problem', 'partition outside its zone', 'node', p.node, 'object', 'keyspace ' || k.name,
    'detail', format('partitions of zone "%s" on a node of %s: %s',
      wanted, coalesce('zone "' || n.zone || '"', 'no zone'), count(*)))
  FROM cleave.keyspace k JOIN cleave.share s ON s.keyspace = k.name JOIN cleave.partition p ON p.keyspace = k.name
  JOIN cleave.node n ON n.name = p.node, cleave.zone_at(k, lower(p.positions)) wanted
  WHERE k.scheme = 'list' AND s.spread AND n.zone IS DISTINCT FROM wanted
    AND NOT EXISTS (SELECT FROM cleave.open_move m WHERE m.keyspace = k.name AND m.positions && p.positions)
  GROUP BY k.name, p.node, n.zone, wanted ORDER BY k.name, p.node, wanted))::text);

-- What the router gathered from all nodes before it ran the statement.
CREATE OR REPLACE FUNCTION cleave.gathered(routine text) RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  packed text := nullif(current_setting('cleave.gathered_' || routine, true), '');
BEGIN
  IF packed IS NULL THEN
    CALL cleave.require_router(routine);
  END IF;
  RETURN cleave.unpack(packed);
END $$;

-- A table that only another node has cannot be named through home's catalog.
CREATE OR REPLACE FUNCTION cleave.name_of(label text) RETURNS text STABLE
RETURN coalesce(cleave.labelled(label)::text, convert_from(decode(replace(label, '.', '2e'), 'hex'), 'UTF8'));

CREATE OR REPLACE FUNCTION cleave.row_counts() RETURNS TABLE (table_name text, node text, rows bigint)
BEGIN ATOMIC
  SELECT cleave.name_of(label), c.node, c.rows
  FROM ROWS FROM (jsonb_to_recordset(cleave.gathered('row_counts')) AS (label text, node text, rows bigint))
    WITH ORDINALITY c (label, node, rows, n)
  ORDER BY 1, n;
END;

CREATE OR REPLACE FUNCTION cleave.verify() RETURNS TABLE (problem text, node text, object text, detail text)
BEGIN ATOMIC
  SELECT f.problem, f.node, coalesce(f.object, cleave.name_of(label)), f.detail
  FROM jsonb_to_recordset(cleave.gathered('verify')) f (problem text, node text, label text, object text, detail text);
END;

CREATE OR REPLACE FUNCTION cleave.gathered_plan(routine text) RETURNS TABLE (keyspace text, zone text, bucket int,
  lower_bound text, upper_bound text, first_token bigint, last_token bigint, source text, target text, bytes bigint)
BEGIN ATOMIC
  SELECT m.keyspace, d.*, m.source, m.target, m.bytes
  FROM jsonb_to_recordset(cleave.gathered(routine)) m (keyspace text, positions jsonb, source text, target text, bytes bigint),
    cleave.describe_interval(cleave.keyspace_named(m.keyspace), cleave.json_interval(positions)) d;
END;

CREATE OR REPLACE VIEW cleave.rebalance_plan AS SELECT * FROM cleave.gathered_plan('rebalance_plan');

CREATE OR REPLACE VIEW cleave.rebalance_plan_by_load AS SELECT * FROM cleave.gathered_plan('rebalance_plan_by_load');
