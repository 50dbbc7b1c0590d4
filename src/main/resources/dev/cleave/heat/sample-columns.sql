-- How the rows of a table on home would spread under some keys. Each key is a JSON array of the names of its columns.

-- A query for about 30,000 rows from at most 32 MB of pages: their numbers in the order of storage, their sizes, the ordered
-- form of each key, and for how many rows each stands. A text counts by its first 256 characters.
CREATE OR REPLACE FUNCTION cleave.column_sample_source(relation regclass, keys jsonb) RETURNS text STABLE
RETURN (
  SELECT format($sql$
    SELECT row_number() OVER (ORDER BY t.tableoid, t.ctid) AS n, 24 + %3$s AS size, ARRAY[%4$s] AS keys,
      (thinning.step / %2$s)::float8 AS scale
    FROM (SELECT greatest(1, ceil(count(*) / 30000.0))::int FROM %1$s TABLESAMPLE SYSTEM (100 * %2$s) REPEATABLE (0)) thinning (step),
      %1$s t TABLESAMPLE SYSTEM (100 * %2$s) REPEATABLE (0)
    WHERE hashtid(t.ctid) %% thinning.step = 0$sql$,
    relation, least(1, 4096 / greatest(pages, 1)),
    (SELECT string_agg(format('coalesce(pg_column_size(t.%I), 0)::bigint', attname), ' + ') FROM pg_attribute
     WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v'),
    (SELECT string_agg((
       SELECT string_agg(format(
         CASE type WHEN 'text'::regtype THEN 'cleave.ordered(left(t.%I::%s, 256))' ELSE 'cleave.ordered(t.%I::%s)' END, attname, type),
         ' || ' ORDER BY place)
       FROM jsonb_array_elements_text(key) WITH ORDINALITY part (name, place)
       JOIN pg_attribute ON attrelid = relation AND attname = name, cleave.widened(atttypid) type), ', ' ORDER BY number)
     FROM jsonb_array_elements(keys) WITH ORDINALITY candidate (key, number)))
  FROM (SELECT sum(pg_relation_size(member)) / current_setting('block_size')::int FROM cleave.family(relation) member) whole (pages));

-- A query of such a sample, with a row for each key. The number of values is Haas and Stokes's estimate, and the order is the
-- rank correlation between a row's key and its place.
CREATE OR REPLACE FUNCTION cleave.column_figures_source(sample text) RETURNS text STABLE
RETURN format($sql$
  SELECT number, total * scale AS rows, d * total / (total - once + once / scale) AS distinct_values,
    encode(largest, 'hex') AS largest_key, most / total / CASE most WHEN 1 THEN scale ELSE 1 END AS row_share,
    largest_size / size / CASE most WHEN 1 THEN scale ELSE 1 END AS size_share,
    (moment / total - ((total + 1) / 2) ^ 2) / nullif((total ^ 2 - 1) / 12, 0) AS correlation
  FROM (
    SELECT number, count(*) AS d, count(*) FILTER (WHERE rows = 1) AS once, sum(rows)::float8 AS total, min(scale) AS scale,
      sum(size)::float8 AS size, max(rows) AS most, sum(rank * places) AS moment,
      (array_agg(key ORDER BY rows DESC, key))[1] AS largest, (array_agg(size ORDER BY rows DESC, key))[1] AS largest_size
    FROM (
      SELECT number, key, count(*) AS rows, sum(size) AS size, sum(n)::float8 AS places, min(scale) AS scale,
        sum(count(*)) OVER (PARTITION BY number ORDER BY key)::float8 - (count(*) - 1) / 2.0::float8 AS rank
      FROM %s, unnest(keys) WITH ORDINALITY candidate (key, number) GROUP BY number, key) value
    GROUP BY number) candidate$sql$, sample);

-- Those figures as a JSON array. A door cannot be sampled, so the owner reads the sample through a view of its own.
CREATE OR REPLACE FUNCTION cleave.column_figures(relation regclass, keys jsonb, OUT figures jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
  name CONSTANT text := 'cleave.sample_' || pg_backend_pid();
  shape CONSTANT text := 'n bigint, size bigint, keys bytea[], scale float8';
BEGIN
  EXECUTE format('CREATE VIEW %s AS %s', name, cleave.column_sample_source(relation, keys));
  CALL cleave.grant_alone(name::regclass, cleave.table_owner(relation));
  EXECUTE format('SELECT coalesce(jsonb_agg(f), ''[]'') FROM (%s) f',
    cleave.column_figures_source(format('cleave.read_as_owner($1, $2, $3) r (%s)', shape)))
  INTO figures USING relation, 'TABLE ' || name, shape;
  RAISE SQLSTATE 'CLH01';
EXCEPTION WHEN SQLSTATE 'CLH01' THEN
  RETURN;
END $$;
