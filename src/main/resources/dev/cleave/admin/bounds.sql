-- Splitting and merging partitions. A bound between two partitions of one node concerns no guard, so only home is told.

-- The position of a key or, where keys are ordered, of its first columns. It runs with the caller's rights.
CREATE OR REPLACE FUNCTION cleave.bound_of(keyspace text, key anycompatible) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(keyspace);
  given text[] := cleave.key_values(k.key_types, key);
  missing int := cardinality(k.key_types) - cardinality(given);
  first int := cleave.first_inside(k);
BEGIN
  IF missing = 0 OR NOT cleave.is_ordered(k) THEN
    RETURN cleave.position_of(keyspace, key);
  ELSIF cardinality(given) < first THEN
    PERFORM cleave.fail('invalid_parameter_value', format('a bound in keyspace "%s" needs more than the listed column', keyspace),
      format('Give an array with values of (%s). The bounds between groups are fixed.', array_to_string(k.key_types, ', ')));
  END IF;
  RETURN substr(cleave.position_of(keyspace, given || array_fill(NULL::text, ARRAY[missing])),
      1, (k.scheme = 'list')::int + (k.salt > 1)::int)
    || cleave.ordered_key(k.key_types[first:], given[first:]);
END $$;

-- The same place in each bucket of a position's group, and where that bucket starts. Without a salt there is one.
CREATE OR REPLACE FUNCTION cleave.in_each_bucket(k cleave.keyspace, bytes bytea) RETURNS TABLE (start bytea, bound bytea) IMMUTABLE
BEGIN ATOMIC
  SELECT rtrim(prefix, cleave.index_byte(0)), prefix || cleave.inner_position(k, bytes)
  FROM generate_series(0, k.salt - 1) bucket,
    byteacat(substr(bytes, 1, (k.scheme = 'list')::int), substr(cleave.index_byte(bucket), 1, (k.salt > 1)::int)) prefix;
END;

CREATE OR REPLACE PROCEDURE cleave.request_bound(routine text, keyspace text, bytes bytea, details jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  bounds bytea[];
BEGIN
  CALL cleave.require_router(routine);
  bounds := ARRAY(SELECT bound FROM cleave.in_each_bucket(cleave.keyspace_named(keyspace), bytes));
  IF routine = 'merge_partitions' THEN
    CALL cleave.hold_positions(keyspace, bounds);
  END IF;
  CALL cleave.request(
    details || jsonb_build_object('kind', routine, 'keyspace', keyspace, 'position', encode(bytes, 'hex')));
END $$;

CREATE OR REPLACE PROCEDURE cleave.split_partition(keyspace text, key anycompatible DEFAULT NULL::text, at text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
  bytes bytea := CASE WHEN key IS NOT NULL THEN cleave.bound_of(keyspace, key) END;
BEGIN
  IF at NOT IN ('key', 'median') THEN
    PERFORM cleave.fail('invalid_parameter_value', format('cannot split at %L', left(at, 40)), 'Use ''key'' or ''median''.');
  ELSIF at = 'key' AND key IS NULL THEN
    PERFORM cleave.fail('invalid_parameter_value', 'there is no key to split at', 'Give one, or use at => ''median''.');
  END IF;
  CALL cleave.request_bound('split_partition', keyspace, bytes,
    jsonb_build_object('atMedian', coalesce(at = 'median', key IS NULL)));
END $$;

CREATE OR REPLACE PROCEDURE cleave.merge_partitions(keyspace text, key anycompatible, max_rate text DEFAULT '32MB')
LANGUAGE plpgsql AS $$
DECLARE
  bytes bytea := cleave.bound_of(keyspace, key);
BEGIN
  CALL cleave.request_bound('merge_partitions', keyspace, bytes, jsonb_build_object('maxRate', cleave.parse_rate(max_rate)));
END $$;

-- The router's steps. Those that change partitions need the schema lock.

-- Makes a partition start at the position for good, or lets the one that starts there join its neighbour.
CREATE OR REPLACE PROCEDURE cleave.set_cut(space text, bound bytea, cut boolean) LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM cleave.automatic WHERE keyspace = space AND position = bound AND kind <> 'pin';
  UPDATE cleave.partition SET cut = set_cut.cut WHERE keyspace = space AND lower(positions) = bound;
  IF NOT cut THEN
    PERFORM cleave.join_neighbours(space);
  ELSIF NOT FOUND THEN
    CALL cleave.require_short_bound(bound);
    WITH old AS (DELETE FROM cleave.partition WHERE keyspace = space AND positions @> bound RETURNING *)
    INSERT INTO cleave.partition
    SELECT space, half.positions, node, half.cut, pinned
    FROM old, LATERAL (VALUES
      (cleave.interval(lower(positions), bound), old.cut), (cleave.interval(bound, upper(positions)), true)) half (positions, cut);
  END IF;
END $$;

-- Returns what the caller is told.
CREATE OR REPLACE FUNCTION cleave.split_at(space text, bytes bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(space);
  before bigint := (SELECT count(*) FROM cleave.partition WHERE keyspace = space);
  bound bytea;
BEGIN
  FOR bound IN SELECT b.bound FROM cleave.in_each_bucket(k, bytes) b LOOP
    CALL cleave.set_cut(space, bound, true);
  END LOOP;
  PERFORM cleave.raise_epoch();
  RETURN format('keyspace "%s" %s at %s%s', space,
    CASE WHEN (SELECT count(*) FROM cleave.partition WHERE keyspace = space) > before THEN 'is split' ELSE 'was already split' END,
    CASE WHEN NOT cleave.is_ordered(k) THEN 'the token ' END, cleave.key_text(k, bytes));
END $$;

-- The bounds that a merge at a key removes. Nobody knows a key for a token, so there it is the partition's lower bound.
CREATE OR REPLACE FUNCTION cleave.bounds_to_remove(space text, bytes bytea, OUT bounds bytea[]) LANGUAGE plpgsql AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(space);
  holder cleave.interval := (SELECT positions FROM cleave.partition WHERE keyspace = space AND positions @> bytes);
BEGIN
  SELECT array_agg(lower(positions)) INTO bounds FROM cleave.in_each_bucket(k, bytes), cleave.partition
  WHERE keyspace = space AND lower(positions) = CASE WHEN cleave.is_ordered(k) THEN bound ELSE lower(holder) END
    AND lower(positions) > start;
  IF bounds IS NULL AND cleave.is_ordered(k) THEN
    PERFORM cleave.fail('undefined_object', format('keyspace "%s" has no bound at %s', space, cleave.key_text(k, bytes)),
      format('That key lies in the partition from %s to %s. See cleave.partitions.',
        coalesce(cleave.key_text(k, lower(holder)), 'the start'), coalesce(cleave.key_text(k, upper(holder)), 'the end')));
  ELSIF bounds IS NULL THEN
    PERFORM cleave.fail('undefined_object',
      format('the key lies in the first partition of %skeyspace "%s", so there is none before it to merge with',
        CASE WHEN k.scheme = 'list' THEN 'its group in ' END, space),
      'Give a key of the later of the two partitions.');
  END IF;
END $$;

-- The positions of the partitions on both sides of the bounds.
CREATE OR REPLACE FUNCTION cleave.beside(space text, bounds bytea[]) RETURNS cleave.intervals STABLE
RETURN (
  SELECT coalesce(range_agg(positions), '{}') FROM cleave.partition
  WHERE keyspace = space AND ARRAY[lower(positions), upper(positions)] && bounds);

CREATE OR REPLACE PROCEDURE cleave.require_unpinned(space text, bounds bytea[]) LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM cleave.partition WHERE keyspace = space AND pinned AND positions && cleave.beside(space, bounds)) THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state', 'one of the partitions to merge holds an isolated key',
      'See cleave.partitions, and call cleave.release_key first.');
  END IF;
END $$;

-- False, with nothing changed, if rows have yet to move for it, or are moving.
CREATE OR REPLACE FUNCTION cleave.remove_bounds(space text, bounds bytea[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.require_unpinned(space, bounds);
  IF EXISTS (
      SELECT FROM cleave.open_move WHERE keyspace = space AND state <> 'cleaning' AND positions && cleave.beside(space, bounds))
    OR EXISTS (
      SELECT FROM unnest(bounds) bound JOIN cleave.partition ON keyspace = space AND bound IN (lower(positions), upper(positions))
      GROUP BY bound HAVING count(DISTINCT node) > 1)
  THEN
    RETURN false;
  END IF;
  DELETE FROM cleave.automatic WHERE keyspace = space AND position = ANY (bounds);
  UPDATE cleave.partition SET cut = false WHERE keyspace = space AND lower(positions) = ANY (bounds);
  PERFORM cleave.join_neighbours(space), cleave.raise_epoch();
  RETURN true;
END $$;
