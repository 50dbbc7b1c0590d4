-- Which keys are hot, by the sketches of all routers, and what to do about them.

CREATE OR REPLACE VIEW cleave.keyspace_load AS
SELECT keyspace, sum(keyed) AS keyed, max(variety) AS variety,
  sum(cached + (SELECT coalesce(sum(reads + writes), 0) FROM jsonb_to_recordset(points) p (reads float8, writes float8))) AS requests
FROM cleave.heat GROUP BY keyspace;

-- See dev.cleave.heat.Report.Key. "usual" is what each of the keyspace's other keys gets on average.
CREATE OR REPLACE VIEW cleave.busy_key AS
SELECT keyspace, decode(b.position, 'hex') AS position, decode(min(key), 'hex') AS key,
  bool_or(several) OR min(key) <> max(key) AS several,
  (array_agg("table" ORDER BY "rowReads" + "rowWrites" DESC))[1]::oid::regclass AS relation,
  sum(statements) AS statements, sum(b.requests) AS requests, sum(b.requests) / l.requests AS share,
  sum("rowReads") AS row_reads, sum("rowWrites") AS row_writes, coalesce(sum(b.cached), 0) AS cached,
  greatest(l.keyed - sum(b.requests), 0) / greatest(l.variety - 1, count(*) OVER (PARTITION BY keyspace) - 1, 1) AS usual
FROM cleave.heat JOIN cleave.keyspace_load l USING (keyspace),
  jsonb_to_recordset(keys) b (position text, key text, several boolean, "table" bigint, statements int,
    requests float8, "rowReads" float8, "rowWrites" float8, cached float8)
GROUP BY keyspace, b.position, l.requests, l.keyed, l.variety;

-- A key is hot if it has 2.5% of the requests and half as much again as is usual, and if chance is no explanation: at
-- least 20 statements were seen, five standard deviations more than a usual key would have had.
CREATE OR REPLACE VIEW cleave.heavy_key AS
SELECT b.* FROM cleave.busy_key b, LATERAL (SELECT statements * usual / requests) chance (expected)
WHERE share >= 0.025 AND requests >= 1.5 * usual AND statements >= greatest(20, expected + 5 * sqrt(expected));

-- The unsalted ranges whose inserts pile up at one end, each with its newest key. See dev.cleave.heat.Report.Inserts.
CREATE OR REPLACE VIEW cleave.rising_range AS
SELECT keyspace, decode(max(i.position COLLATE "C"), 'hex') AS position,
  decode((array_agg(key ORDER BY i.position COLLATE "C" DESC))[1], 'hex') AS key,
  sum(rate) AS requests, sum(rate) / l.requests AS share
FROM cleave.heat JOIN cleave.keyspace_load l USING (keyspace),
  jsonb_to_recordset(inserts) i (position text, key text, rate float8, compared int, rising int, last int)
GROUP BY keyspace, l.requests
HAVING sum(compared) >= 30 AND sum(rate) / l.requests >= 0.025
  AND (sum(rising) >= 0.85 * sum(compared) OR sum(last) >= 0.95 * sum(compared));

-- A key as cleave.isolate_key takes it, under any DateStyle. Several keys with one hash tag show as that tag.
CREATE OR REPLACE FUNCTION cleave.key_shown(types regtype[], key bytea, as_tag boolean) RETURNS text
STABLE SET datestyle = 'ISO'
RETURN (
  SELECT CASE WHEN cardinality(types) = 1 THEN min(shown) ELSE array_agg(shown ORDER BY n)::text END
  FROM unnest(cleave.values_at(types, key)) WITH ORDINALITY part (value, n),
    LATERAL (SELECT CASE WHEN as_tag AND cleave.tag(value) <> value THEN '{' || cleave.tag(value) || '}' ELSE value END) v (shown));

-- What cleave.hot_keys shows, with the position and without the words. The remedy is one of:
--   cache, counter  the key is one row, which is mostly read, or mostly written
--   cached          the routers answer most of its requests already
--   isolate         any other key; "target" is the least loaded node that could take it, if there is one
--   none            such a key that has a partition to itself already
--   salt            not one key but the rising end of a range
CREATE OR REPLACE VIEW cleave.hot_key AS
WITH heavy AS (SELECT * FROM cleave.heavy_key),
  loads AS MATERIALIZED (SELECT name, zone, ordinal, load FROM cleave.node JOIN cleave.node_load ON node = name WHERE weight > 0)
SELECT h.keyspace, h.position, cleave.key_shown(k.key_types, h.key, h.several AND k.hash_tags) AS key, p.node, p.pinned,
  share, requests, relation, coalesce(remedy, CASE WHEN p.pinned THEN 'none' ELSE 'isolate' END) AS remedy,
  (SELECT name FROM loads WHERE name <> p.node AND (k.scheme <> 'list' OR zone = cleave.zone_at(k, h.position))
   ORDER BY load, ordinal LIMIT 1) AS target
FROM (
  SELECT keyspace, heavy.position, key, several, share, requests, relation,
    CASE WHEN cached > requests / 2 THEN 'cached' WHEN several THEN NULL
      WHEN row_reads >= 0.8 * requests THEN 'cache' WHEN row_writes >= 0.5 * requests THEN 'counter' END
  FROM heavy
  UNION ALL
  -- Equal keys have one bucket, so a salt does nothing for inserts that mostly have one key.
  SELECT keyspace, r.position, key, false, share, requests, NULL, 'salt' FROM cleave.rising_range r
  WHERE NOT EXISTS (
    SELECT FROM heavy WHERE heavy.keyspace = r.keyspace AND heavy.position = r.position AND heavy.requests > r.requests / 2))
  h (keyspace, position, key, several, share, requests, relation, remedy)
JOIN cleave.keyspace k ON k.name = h.keyspace
JOIN cleave.partition p ON p.keyspace = h.keyspace AND p.positions @> h.position;

-- A valid name that no keyspace has.
CREATE OR REPLACE FUNCTION cleave.free_keyspace_name(stem text) RETURNS text STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (
  SELECT name FROM generate_series(1, (SELECT count(*) + 1 FROM cleave.keyspace)) n,
    concat(left(regexp_replace(stem, '[^A-Za-z0-9_.-]', '_', 'g'), 57), nullif(n, 1)) name
  WHERE name NOT IN (SELECT k.name FROM cleave.keyspace k) ORDER BY n LIMIT 1);

-- For each keyspace, the calls that take its tables into a salted one. Its routed functions follow once the tables are there.
CREATE OR REPLACE VIEW cleave.salting AS
SELECT k.name AS keyspace, concat_ws(' ',
  format('CALL cleave.create_keyspace(%L, %L, %s, salt => %s); CALL cleave.rebalance();', salted, k.key_type,
    CASE k.scheme WHEN 'list' THEN format($$'list', groups => %L, inside => 'range'$$, k.groups) ELSE $$'range'$$ END,
    (SELECT least(greatest(count(*), 2), 64) FROM cleave.node)),
  (SELECT string_agg(format('CALL cleave.reshard_table(%L, %L, %L);', table_name, key, salted), ' ' ORDER BY table_name)
   FROM cleave.tables t WHERE t.keyspace = k.name),
  (SELECT 'COMMIT; ' || string_agg(format('CALL cleave.route_function(%L, %L, %L);', function_name, argument, salted), ' ' ORDER BY function_name)
   FROM cleave.functions f WHERE f.keyspace = k.name)) AS sql
FROM cleave.keyspaces k, cleave.free_keyspace_name(left(k.name, 50) || '_salted') salted;

CREATE OR REPLACE VIEW cleave.hot_keys AS
SELECT keyspace, key, node, round(least(share, 1)::numeric, 3) AS share, round(requests::numeric, 1) AS requests_per_second,
  concat_ws(' ', CASE WHEN pinned AND remedy NOT IN ('salt', 'cached') THEN 'This key is isolated already, and a single key cannot be split.' END,
    CASE remedy
      WHEN 'cache' THEN 'One row is read over and over. ' || CASE WHEN sql IS NOT NULL THEN 'Let the routers cache it:'
        ELSE 'Its table is cached, which serves only reads outside transactions that call no function of yours and no clock.' END
      WHEN 'cached' THEN 'The routers serve it from their caches, so nothing needs doing.'
      WHEN 'counter' THEN 'One row is written over and over. ' || CASE WHEN sql IS NOT NULL
        THEN 'If it is a counter, split it, and write it with cleave.counter_add:'
        ELSE format('Its counter exists: write it with cleave.counter_add(%L).', counter) END
      WHEN 'salt' THEN 'The newest partition takes all the inserts. Spread them with a salt:'
      WHEN 'none' THEN 'To relieve its node, give that the weight 0 and rebalance. To spread the key, add a column to it with cleave.reshard_table.'
      ELSE 'A single key cannot be split. '
        || CASE WHEN target IS NULL THEN 'Add a node, and isolate it there.' ELSE 'To spare its neighbours, isolate it:' END
    END, sql) AS advice,
  remedy, sql
FROM cleave.hot_key h, CAST(concat(relation, '_', key) AS name) counter, LATERAL (SELECT CASE
  WHEN remedy = 'cache' AND relation NOT IN (SELECT c.relation FROM cleave.cached_table c)
    THEN format($$CALL cleave.cache_table(%L, max_staleness => '1s');$$, relation)
  WHEN remedy = 'counter' AND counter NOT IN (SELECT name FROM cleave.split_counter)
    THEN format('CALL cleave.create_counter(%L, ways => 16);', counter)
  WHEN remedy = 'salt' THEN (SELECT sql FROM cleave.salting s WHERE s.keyspace = h.keyspace)
  WHEN remedy = 'isolate' AND target IS NOT NULL THEN format('CALL cleave.isolate_key(%L, %L, %L);', keyspace, key, target) END) s (sql)
ORDER BY requests DESC, keyspace, key;
