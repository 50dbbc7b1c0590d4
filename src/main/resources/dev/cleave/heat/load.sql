-- The load that routers report. It is kept by position, so it means the same under any map.

-- Replaces a router's reports with a packed list of them, and clears away those of routers that have stopped.
CREATE OR REPLACE PROCEDURE cleave.report_heat(reporter uuid, packed text) LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM cleave.heat_report WHERE (router, keyspace_id) IN (
    SELECT router, keyspace_id FROM cleave.heat_report
    WHERE router = reporter OR reported_at < now() - interval '1 minute' FOR UPDATE SKIP LOCKED);
  INSERT INTO cleave.heat_report
  SELECT reporter, keyspace, now(), points, keys, inserts, keyed, variety, cached
  FROM json_to_recordset(cleave.unpack(packed)::json)
    report (keyspace int, points jsonb, keys jsonb, inserts jsonb, keyed float8, variety int, cached float8)
  ON CONFLICT DO NOTHING;
END $$;

-- A busy router reports every two seconds. One that has missed two reports no longer counts.
CREATE OR REPLACE VIEW cleave.heat AS
SELECT k.name AS keyspace, points, keys, inserts, keyed, variety, cached
FROM cleave.heat_report r JOIN cleave.keyspace k ON k.id = r.keyspace_id
WHERE reported_at > statement_timestamp() - interval '6 seconds';

-- A weighted sample of positions, from each router. The figures are a second's, and add up to the whole load.
-- A busy key has a point to itself; any other point also stands for its neighbours in the partition, at their
-- median. Load that is not keyed is that of scans, which visit a node however few of its keys are left.
CREATE OR REPLACE VIEW cleave.load_point AS
SELECT keyspace, decode(p.position, 'hex') AS position, reads, writes, bytes, millis AS execution_ms, p.keyed
FROM cleave.heat,
  jsonb_to_recordset(points) p (position text, keyed boolean, reads float8, writes float8, bytes float8, millis float8);

-- Bounds and points are sorted together, since a ring has too many partitions to test each against each point.
CREATE OR REPLACE VIEW cleave.partition_load AS
SELECT keyspace, decode(start, 'hex') AS start, min(node) AS node,
  sum(reads) AS reads, sum(writes) AS writes, sum(bytes) AS bytes, sum(execution_ms) AS execution_ms
FROM (
  SELECT *, max(bound) OVER (PARTITION BY keyspace ORDER BY at) AS start
  FROM (
    SELECT keyspace, lower(positions), encode(lower(positions), 'hex') COLLATE "C", node, 0, 0, 0, 0 FROM cleave.partition
    UNION ALL
    SELECT keyspace, p.position, NULL, NULL, reads, writes, bytes, execution_ms FROM cleave.load_point p)
    mark (keyspace, at, bound, node, reads, writes, bytes, execution_ms)) placed
GROUP BY keyspace, decode(start, 'hex');

CREATE OR REPLACE VIEW cleave.node_load AS
SELECT name AS node, coalesce(sum(reads + writes), 0) AS requests,
  coalesce(sum(reads + writes) * count(*) OVER () / nullif(sum(sum(reads + writes)) OVER (), 0), 0) AS load
FROM cleave.node LEFT JOIN cleave.partition_load ON node = name
GROUP BY name;
