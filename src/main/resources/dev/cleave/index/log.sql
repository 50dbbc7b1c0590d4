-- The changes to an index that is asynchronous or is being built wait in a log, on the node where they were made. See
-- dev.cleave.capture.index.

CREATE OR REPLACE FUNCTION cleave.entry_log(index int) RETURNS text IMMUTABLE
RETURN 'cleave.index_' || index::text || '_log';

-- A sequence could order it, but would change the writers' lastval(). A change that had to wait has a "first_due".
CREATE OR REPLACE PROCEDURE cleave.create_entry_log(index int) LANGUAGE plpgsql AS $$
DECLARE
  made pg_class;
BEGIN
  EXECUTE format($sql$
    CREATE TABLE %1$s (token int8 NOT NULL, due timestamptz NOT NULL DEFAULT clock_timestamp(), first_due timestamptz,
      count int NOT NULL, position bytea NOT NULL, printed text COLLATE "C" NOT NULL)
    WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 1000);
    CREATE INDEX ON %1$s (due);
    ALTER TABLE %1$s REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY$sql$, cleave.entry_log(index));
  SELECT * INTO made FROM pg_class WHERE oid = cleave.entry_log(index)::regclass;
  CALL cleave.revoke_all('TABLE ' || cleave.entry_log(index), made.relowner, made.relacl);
END $$;

-- Whether a row that has just been changed is a stray, for which its owner speaks. One that departs is none, wherever
-- it is bound: its entry was logged here.
CREATE OR REPLACE FUNCTION cleave.changes_stray(space text, place bytea) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM cleave.transit) THEN
    RETURN false;
  END IF;
  RETURN (place <@ cleave.strays_here(space)) IS TRUE
    AND (current_setting('session_replication_role') = 'replica' AND current_setting('cleave.mover', true) = 'on') IS NOT TRUE;
END $$;

-- The end of a trigger function that logs the entries "was" and "becomes" of an update or a delete.
CREATE OR REPLACE FUNCTION cleave.logging_source(index int, d cleave.distribution) RETURNS text STABLE
RETURN format($body$
  IF cleave.changes_stray(%2$L, %3$s) THEN
    RETURN NULL;
  ELSIF was.token IS NOT NULL THEN
    INSERT INTO %1$s (token, position, printed, count) VALUES (was.token, was.position, was.printed, -1);
  END IF;
  IF becomes.token IS NOT NULL THEN
    INSERT INTO %1$s (token, position, printed, count) VALUES (becomes.token, becomes.position, becomes.printed, 1);
  END IF;$body$, cleave.entry_log(index), d.keyspace, cleave.position_source('OLD', d.keyspace, d.key_names));

-- Removes a batch of the changes that are due, from a time on, and returns their sums with the removals first. If it
-- has left some behind, "rest" is the time to go on from.
CREATE OR REPLACE FUNCTION cleave.take_logged(index int, since timestamptz)
RETURNS TABLE (token int8, packed text, count bigint, "position" text, first_due timestamptz, rest timestamptz)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET enable_bitmapscan = off AS $$
BEGIN
  RETURN QUERY EXECUTE format($sql$
    WITH head AS (
      SELECT ctid, due, cleave.entry_size(printed) AS size FROM %1$s WHERE due BETWEEN $1 AND $2 ORDER BY due LIMIT $3),
    batch AS (
      SELECT array_agg(ctid) FILTER (WHERE fits) AS places,
        CASE WHEN count(*) = $3 OR NOT every(fits) THEN max(due) FILTER (WHERE fits) END AS rest
      FROM (SELECT *, sum(size) OVER (ORDER BY due ROWS UNBOUNDED PRECEDING) <= cleave.entry_batch() AS fits FROM head) sized),
    taken AS (DELETE FROM %1$s WHERE ctid = ANY ((SELECT places FROM batch)::tid[]) RETURNING *)
    SELECT token, cleave.pack(printed), sum(count), encode(position, 'hex'), min(coalesce(first_due, due)), (SELECT rest FROM batch)
    FROM taken GROUP BY token, position, printed ORDER BY sum(count) > 0, token$sql$, cleave.entry_log(index))
  USING since, clock_timestamp(), 4000;
END $$;

-- Changes this node's entries, and returns for each change the part of its count that must wait. That is a removal whose
-- entry has not come yet, or an addition whose unique value has not gone yet. The removals come first.
CREATE OR REPLACE FUNCTION cleave.apply_logged(index int, packed text[], counts int[], OUT unapplied int[])
LANGUAGE plpgsql SET array_nulls = on SET lc_monetary = 'C' AS $$
DECLARE
  half CONSTANT int := cardinality(counts) / 2;
  removals CONSTANT int := (SELECT count(*) FROM unnest(counts) c WHERE c < 0);
  t record;
BEGIN
  -- Only a unique index can hold a composite type.
  IF EXISTS (SELECT FROM cleave.global_index WHERE id = index AND local_index IS NOT NULL) THEN
    CALL cleave.hold_entry_types(cleave.entry_table(index)::regclass);
  END IF;
  unapplied := array_fill(0, ARRAY[cardinality(counts)]);
  IF removals > 0 THEN
    FOR t IN EXECUTE format('SELECT * FROM cleave.index_%s_apply($1, $2, $3, true)', index)
      USING cleave.sign('standing pass'), array_to_string(packed[:removals], ','), counts[:removals]
    LOOP
      unapplied[t.number] := -t.missing;
    END LOOP;
  END IF;
  EXECUTE format($sql$
    INSERT INTO %1$s SELECT (entry).*
    FROM (SELECT cleave.unpack(item)::%1$s, generate_series(1, count) FROM unnest($1, $2) c (item, count) OFFSET 0) added (entry)$sql$,
    cleave.entry_table(index))
  USING packed[removals + 1:], counts[removals + 1:];
EXCEPTION WHEN unique_violation THEN
  unapplied := CASE half WHEN 0 THEN counts ELSE cleave.apply_logged(index, packed[:half], counts[:half])
    || cleave.apply_logged(index, packed[half + 1:], counts[half + 1:]) END;
END $$;

-- A router that a fence shuts out may have a map that sends entries to the wrong node.
CREATE OR REPLACE PROCEDURE cleave.require_unfenced(router uuid, epoch bigint) LANGUAGE plpgsql AS $$
BEGIN
  -- cleave.least_epoch would be planned anew in each transaction.
  IF EXISTS (SELECT FROM cleave.fence f WHERE f.epoch > require_unfenced.epoch AND router <> ALL (exempt)) THEN
    PERFORM cleave.fail('serialization_failure', 'the map has changed', 'Load it again.');
  END IF;
END $$;

-- Puts changes back at the end of the log. Once nobody waits for the build, the longer one has waited the longer it rests.
CREATE OR REPLACE PROCEDURE cleave.postpone_logged(index int, changes text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format($sql$
    INSERT INTO %s (token, position, printed, count, first_due, due)
    SELECT token, decode(position, 'hex'), cleave.unpack(packed), count, "firstDue",
      clock_timestamp() + least(clock_timestamp() - "firstDue", $2)
    FROM jsonb_to_recordset($1) c (token int8, position text, packed text, count int, "firstDue" timestamptz)$sql$,
    cleave.entry_log(index))
  USING cleave.unpack(changes)::jsonb, (SELECT CASE WHEN ready THEN interval '2 s' ELSE '0' END FROM cleave.global_index WHERE id = index);
END $$;

-- Those of the indexes that have changes due.
CREATE OR REPLACE FUNCTION cleave.due_logs(indexes int[]) RETURNS SETOF int
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET enable_bitmapscan = off SET lock_timeout = '1s' AS $$
DECLARE
  index int;
BEGIN
  FOREACH index IN ARRAY indexes LOOP
    CONTINUE WHEN to_regclass(cleave.entry_log(index)) IS NULL;
    RETURN QUERY EXECUTE format('SELECT $1 FROM %s WHERE due <= $2 ORDER BY due LIMIT 1', cleave.entry_log(index))
    USING index, clock_timestamp();
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION cleave.log_lag(index int, OUT entries bigint, OUT seconds float8) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format($sql$
    SELECT count(*), extract(epoch FROM clock_timestamp() - least(clock_timestamp(), min(coalesce(first_due, due)))) FROM %s$sql$,
    cleave.entry_log(index))
  INTO entries, seconds;
END $$;

-- Fails, as if for a lock, while the index's log has a change for which the condition holds.
CREATE OR REPLACE PROCEDURE cleave.require_relayed(index int, condition text DEFAULT 'true') LANGUAGE plpgsql AS $$
DECLARE
  waiting boolean;
BEGIN
  IF to_regclass(cleave.entry_log(index)) IS NOT NULL THEN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s r WHERE %s)', cleave.entry_log(index), condition) INTO waiting;
  END IF;
  IF waiting THEN
    PERFORM cleave.fail('lock_not_available', format('waiting for node "%s" to pass on its changes to global index %I',
      cleave.this_node(), (SELECT name FROM cleave.global_index WHERE id = index)), 'See cleave.indexes.');
  END IF;
END $$;

-- On a node that is being removed.
CREATE OR REPLACE PROCEDURE cleave.require_all_relayed() LANGUAGE plpgsql AS $$
DECLARE
  index int;
BEGIN
  FOR index IN SELECT id FROM cleave.global_index LOOP
    CALL cleave.require_relayed(index);
  END LOOP;
END $$;
