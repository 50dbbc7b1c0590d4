-- How a node measures its part of a keyspace.

-- For each table, a query for the position and the stored size of some of this node's rows, each size scaled up to the rows
-- that it stands for. They read about 64 MB: evenly spaced pages of the large tables, and the small ones whole.
CREATE OR REPLACE FUNCTION cleave.sample_queries(space text) RETURNS TABLE (relation regclass, query text)
BEGIN ATOMIC
  SELECT relation, format($sql$
    SELECT r.at, r.size * %1$s::float8 / %2$s
    FROM (SELECT (2 * n + 1) * %1$s / (2 * %2$s) FROM generate_series(0, %2$s::bigint - 1) n) sample (page), LATERAL (
      SELECT %3$s, %4$s + %5$s FROM %6$s t
      WHERE t.ctid >= format('(%%s,0)', sample.page)::tid AND t.ctid < format('(%%s,0)', sample.page + 1)::tid
      OFFSET 0) r (at, size)$sql$,
    pages, least(pages, greatest(least_pages, div(sampled_pages * pages, all_pages))), at, row_header, width, cleave.door_source(relation))
  FROM (VALUES (8192, 128, 24)) limits (sampled_pages, least_pages, row_header), (
    SELECT relation, cleave.position_source('t', d.keyspace, key_names) AS at, pages, sum(pages) OVER () AS all_pages,
      (SELECT string_agg(format('coalesce(pg_column_size(%I), 0)::bigint', attname), ' + ') FROM pg_attribute
       WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v') AS width
    FROM cleave.distribution d JOIN cleave.user_relation USING (relation),
      LATERAL (SELECT pg_relation_size(relation) / current_setting('block_size')::int) p (pages)
    WHERE d.keyspace = space AND relkind = 'r' AND pages > 0) member;
END;

-- Divides the rows with the given positions into about so many runs of equal size, none of which crosses a bound, and
-- gives the first key of each. A large key starts a run, and a long one is cut to the length of a bound.
-- Bounds and keys are positions in hexadecimal.
CREATE OR REPLACE FUNCTION cleave.sample_keys(keyspace text, owned cleave.intervals, bounds text[], runs int)
RETURNS TABLE (key text, bytes bigint) LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off SET work_mem = '64MB' AS $$
BEGIN
  RETURN QUERY
  SELECT min(encode(at, 'hex') COLLATE "C"), sum(size)::bigint
  FROM (
    SELECT at, size, count(*) FILTER (WHERE size IS NULL) OVER rising AS part, sum(size) OVER rising AS so_far,
      sum(size) OVER () AS total
    FROM (
      SELECT substr(at, 1, 1024), sum(size)
      FROM cleave.sample_queries(keyspace), cleave.read_as_owner(relation, query, 'at bytea, size float8') sample (at bytea, size float8)
      WHERE at <@ owned GROUP BY 1
      UNION ALL SELECT decode(bound, 'hex'), NULL FROM unnest(bounds) bound) keys (at, size)
    WINDOW rising AS (ORDER BY at)) ordered
  WHERE size IS NOT NULL GROUP BY part, ceil(so_far * runs / total);
END $$;
