-- The gauges of the whole cluster: a dev.cleave.console.Metric, its value, and the names and values of up to two labels.
SELECT 'routers', count(*)::float8, NULL::text, NULL::text, NULL::text, NULL::text FROM cleave.routers
UNION ALL
SELECT 'node_load_ratio', load, 'node', node, NULL, NULL FROM cleave.node_load
UNION ALL
SELECT metric, sum(value), 'keyspace', keyspace, 'node', node
FROM cleave.partition_load, LATERAL (VALUES
  ('partitions', 1), ('reads_per_second', reads), ('writes_per_second', writes), ('bytes_per_second', bytes),
  ('execution_seconds_per_second', execution_ms / 1000)) figure (metric, value)
GROUP BY metric, keyspace, node
UNION ALL
SELECT metric, coalesce(value, 0), 'keyspace', name, NULL, NULL
FROM cleave.keyspace
LEFT JOIN (SELECT keyspace, count(*), max(least(share, 1)) FROM cleave.hot_key GROUP BY 1) hot (name, keys, share) USING (name),
  LATERAL (VALUES ('hot_keys', keys), ('hottest_key_share', share)) figure (metric, value)
UNION ALL
SELECT 'moves', count(*), NULL, NULL, NULL, NULL FROM cleave.open_move
UNION ALL
SELECT 'move_remaining_bytes', coalesce(sum(greatest(expected_bytes - bytes, 0)), 0), NULL, NULL, NULL, NULL
FROM cleave.open_move WHERE state IN ('planned', 'copying', 'catching_up')
