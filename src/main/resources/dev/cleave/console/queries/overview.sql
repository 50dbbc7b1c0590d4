-- All that the page shows but the maps, as one JSON object. Every list and every text of a user has a limit.
SELECT json_build_object(
  'cluster', json_build_object('database', current_database(), 'role', current_user,
    'routers', (SELECT count(*) FROM cleave.routers), 'keyspaces', (SELECT count(*) FROM cleave.keyspaces)),

  'nodes', ARRAY(
    SELECT json_build_object('name', name, 'url', url, 'weight', weight, 'zone', zone, 'load', load, 'rate', requests_per_second)
    FROM cleave.nodes),

  'keyspaces', ARRAY(
    SELECT json_build_object('name', name, 'keyType', key_type, 'scheme', scheme, 'inside', inside, 'salt', salt,
      'tables', tables, 'autopilot', autopilot)
    FROM cleave.keyspaces ORDER BY name LIMIT 48),

  'hotKeys', ARRAY(
    SELECT json_build_object('keyspace', shown.keyspace, 'key', left(shown.key, 200), 'node', shown.node, 'share', shown.share,
      'rate', requests_per_second, 'advice', left(advice, length(advice) - coalesce(length(sql), 0)),
      'sql', CASE WHEN length(sql) <= 2000 THEN sql END, 'position', encode(placed.position, 'hex'))
    FROM cleave.hot_keys shown LEFT JOIN cleave.hot_key placed
      ON (placed.keyspace, placed.key, placed.remedy) IS NOT DISTINCT FROM (shown.keyspace, shown.key, shown.remedy)
    ORDER BY requests_per_second DESC, shown.keyspace, shown.key LIMIT 8),

  'moves', ARRAY(
    SELECT json_build_object('keyspace', keyspace, 'source', source, 'target', target, 'state', state, 'moves', moves,
      'rows', rows, 'bytes', bytes, 'expectedBytes', expected_bytes, 'remark', left(remark, 500),
      'rate', bytes / nullif(extract(epoch FROM now() - started_at), 0),
      'pauseMs', 1000 * extract(epoch FROM pause), 'endedAgo', extract(epoch FROM now() - ended_at))
    FROM (
      (SELECT * FROM cleave.move_summary WHERE ended_at IS NULL ORDER BY state = 'planned', planned_at, keyspace, source, target LIMIT 12)
      UNION ALL
      (SELECT * FROM cleave.move_summary WHERE ended_at > now() - interval '10 minutes' ORDER BY ended_at DESC LIMIT 2)) latest),

  'events', ARRAY(
    SELECT json_build_object('keyspace', keyspace, 'action', action, 'subject', subject, 'reason', reason,
      'age', extract(epoch FROM now() - happened_at))
    FROM cleave.events ORDER BY happened_at DESC LIMIT 8),

  'statements', ARRAY(
    SELECT json_build_object('query', left(query, 1000), 'nodes', mean_nodes, 'calls', calls, 'meanMs', mean_ms)
    FROM cleave.statements
    -- These go to every node whatever the keys are.
    WHERE max_nodes > 1 AND query !~* '^[[:space:]]*(create|alter|drop|comment|grant|revoke|truncate|vacuum|analyze|reindex)[[:>:]]'
    ORDER BY calls * (mean_nodes - 1) DESC, query LIMIT 8))
