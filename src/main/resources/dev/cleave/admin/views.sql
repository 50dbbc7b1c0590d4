CREATE OR REPLACE VIEW cleave.nodes AS
SELECT name, url_without_password AS url, weight, zone,
  round(load::numeric, 2) AS load, round(requests::numeric, 1) AS requests_per_second
FROM cleave.node LEFT JOIN cleave.node_load ON node = name ORDER BY ordinal;

CREATE OR REPLACE VIEW cleave.partitions AS
SELECT p.keyspace, p.node, d.zone, d.bucket, d.lower_bound, d.upper_bound, pinned, first_token, last_token,
  CASE WHEN coalesce(k.inside, k.scheme) = 'hash' THEN ((last_token >> 50) - (first_token >> 50) + 1)::int END AS slots,
  round(l.reads::numeric, 1) AS reads_per_second, round(l.writes::numeric, 1) AS writes_per_second,
  round(l.bytes::numeric) AS bytes_per_second, round(l.execution_ms::numeric, 2) AS execution_ms_per_second
FROM cleave.partition p JOIN cleave.keyspace k ON k.name = p.keyspace
LEFT JOIN cleave.partition_load l ON l.keyspace = p.keyspace AND l.start = lower(positions),
  cleave.describe_interval(k, positions) d
ORDER BY p.keyspace, positions;

CREATE OR REPLACE VIEW cleave.tables AS
SELECT relation::text AS table_name,
  CASE WHEN d.relation IS NULL THEN 'plain' WHEN d.keyspace IS NULL THEN 'replicated' ELSE 'sharded' END AS kind,
  d.keyspace,
  CASE WHEN cardinality(key) = 1 THEN key[1]::text ELSE nullif(cleave.quote_names(key), '') END COLLATE "C" AS key,
  max_staleness
FROM cleave.user_relation r LEFT JOIN cleave.distribution d USING (relation) LEFT JOIN cleave.cached_table USING (relation),
  cleave.column_names(relation, d.key_numbers) key
WHERE r.relkind <> 'S' AND NOT r.relispartition AND NOT r.in_extension AND d.keyspace IS DISTINCT FROM 'cleave:index'
ORDER BY table_name;

CREATE OR REPLACE VIEW cleave.keyspaces AS
SELECT k.name, array_to_string(k.key_types, ', ') AS key_type, k.scheme,
  (SELECT count(DISTINCT node) FROM cleave.partition WHERE keyspace = k.name) AS nodes,
  (SELECT count(*) FROM cleave.tables WHERE keyspace = k.name) AS tables,
  (SELECT count(*) FROM cleave.partition WHERE keyspace = k.name) AS partitions,
  k.hash_tags, k.vnodes, nullif(k.salt, 1) AS salt, k.inside,
  (SELECT jsonb_object_agg(zone, members) FROM (
    SELECT k.zones[value::int + 1], jsonb_agg((cleave.values_at(k.key_types, decode(key, 'hex')))[1] ORDER BY key COLLATE "C")
    FROM jsonb_each(k.members) GROUP BY 1) g (zone, members)) AS groups,
  split_size, split_rate, merge_size, piloted_since IS NOT NULL AS autopilot, max_rate
FROM cleave.keyspace k JOIN cleave.keyspace_settings s ON s.keyspace = k.name ORDER BY name;

CREATE OR REPLACE VIEW cleave.routers AS
SELECT id, address, process, started_at, epoch, lease_until
FROM cleave.router WHERE lease_until > clock_timestamp() ORDER BY started_at;

CREATE OR REPLACE VIEW cleave.moves AS
SELECT m.id, keyspace, d.zone, d.bucket, d.lower_bound, d.upper_bound, first_token, last_token,
  source, target, state, rows, bytes, expected_bytes,
  (bytes / nullif(extract(epoch FROM coalesce(moved_at, ended_at, clock_timestamp()) - started_at), 0))::bigint AS rate,
  pause, remark, started_at, ended_at
FROM cleave.move m LEFT JOIN cleave.keyspace k ON k.name = m.keyspace, cleave.describe_interval(k, positions) d
ORDER BY m.id;

-- A ring changes by hundreds of small moves between two nodes, which this adds up.
CREATE OR REPLACE VIEW cleave.move_summary AS
SELECT keyspace, source, target, state, count(*) AS moves,
  sum(rows)::bigint AS rows, sum(bytes)::bigint AS bytes, sum(expected_bytes)::bigint AS expected_bytes,
  max(pause) AS pause, min(remark) AS remark, planned_at, min(started_at) AS started_at, max(ended_at) AS ended_at
FROM cleave.move GROUP BY planned_at, keyspace, source, target, state ORDER BY min(id);
