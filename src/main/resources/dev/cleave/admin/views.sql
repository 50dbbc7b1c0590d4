CREATE VIEW cleave.nodes AS
SELECT name, url_without_password AS url, weight, zone FROM cleave.node ORDER BY ordinal;

CREATE VIEW cleave.partitions AS
SELECT keyspace, node,
  coalesce(lower(tokens), -9223372036854775808) AS first_token,
  coalesce(upper(tokens) - 1, 9223372036854775807) AS last_token,
  (coalesce(upper(tokens) >> 50, 8192) - coalesce(lower(tokens) >> 50, -8192))::int AS slots
FROM cleave.token_interval ORDER BY keyspace, tokens;

CREATE VIEW cleave.tables AS
SELECT relation::text AS table_name,
  CASE WHEN d.relation IS NULL THEN 'plain' WHEN d.keyspace IS NULL THEN 'replicated' ELSE 'sharded' END AS kind,
  d.keyspace, a.attname::text AS key
FROM cleave.user_relation r LEFT JOIN cleave.distribution d USING (relation)
LEFT JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = d.key_numbers[1]
WHERE r.relkind <> 'S' AND NOT r.relispartition AND NOT r.in_extension
ORDER BY table_name;

CREATE VIEW cleave.keyspaces AS
SELECT k.name, array_to_string(k.key_types, ', ') AS key_type, k.scheme,
  (SELECT count(DISTINCT node) FROM cleave.partition WHERE keyspace = k.name) AS nodes,
  (SELECT count(*) FROM cleave.tables WHERE keyspace = k.name) AS tables
FROM cleave.keyspace k ORDER BY name;

CREATE VIEW cleave.routers AS
SELECT id, address, process, started_at, epoch, lease_until
FROM cleave.router WHERE lease_until > clock_timestamp() ORDER BY started_at;

CREATE VIEW cleave.moves AS
SELECT id, keyspace,
  coalesce(lower_bound[1]::bigint, -9223372036854775808) AS first_token,
  coalesce(upper_bound[1]::bigint - 1, 9223372036854775807) AS last_token,
  source, target, state, rows, bytes, expected_bytes,
  (bytes / nullif(extract(epoch FROM coalesce(moved_at, ended_at, clock_timestamp()) - started_at), 0))::bigint AS rate,
  pause, remark, started_at, ended_at
FROM cleave.move ORDER BY id;

CREATE FUNCTION cleave.token_of(keyspace text, key anycompatible, OUT token bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  type regtype := cleave.key_type_of(keyspace);
BEGIN
  EXECUTE format('SELECT cleave.token($1::%s::%s)', type, cleave.hashed_as(type)) INTO token USING key;
END $$;

CREATE FUNCTION cleave.node_of(keyspace text, key anycompatible) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  token bigint := cleave.token_of(keyspace, key);
BEGIN
  RETURN (SELECT node FROM cleave.partitions p WHERE p.keyspace = node_of.keyspace AND token BETWEEN first_token AND last_token);
END $$;
