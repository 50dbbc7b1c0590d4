-- The steps of an online build, in their order, and the comparison of an index with its table.

-- On home: has the next reconciling write the index's routines and triggers anew.
CREATE OR REPLACE PROCEDURE cleave.begin_build(building int)
BEGIN ATOMIC
  UPDATE cleave.global_index SET captured = true, digest = '' WHERE id = building;
END;

CREATE OR REPLACE PROCEDURE cleave.note_build(building int, more bigint, waits_for text)
BEGIN ATOMIC
  INSERT INTO cleave.index_build AS b SELECT id, NULL, more, waits_for FROM cleave.global_index WHERE id = building AND NOT ready
  ON CONFLICT (index) DO UPDATE SET applied = b.applied + more, remark = waits_for
  WHERE more > 0 OR b.remark IS DISTINCT FROM waits_for;
END;

-- Under one snapshot: replaces the log by the entries of the rows that have these positions. They go ahead of all changes.
CREATE OR REPLACE FUNCTION cleave.log_rows(index int, owned cleave.intervals, OUT entries bigint) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE 'DELETE FROM ' || cleave.entry_log(index);
  EXECUTE format($sql$
    INSERT INTO %s (token, position, printed, count, due, first_due)
    SELECT token, position, printed, 1, timestamptz 'epoch' + row_number() OVER () * interval '1 microsecond', now()
    FROM cleave.scan_entries($1) WHERE position <@ $2$sql$, cleave.entry_log(index)) USING index, owned;
  GET DIAGNOSTICS entries = ROW_COUNT;
END $$;

CREATE OR REPLACE PROCEDURE cleave.yield_for_index(index int) LANGUAGE plpgsql AS $$
DECLARE
  indexed oid := (SELECT relation FROM cleave.global_index WHERE id = index);
BEGIN
  CALL cleave.yield_to_long_transactions(indexed, readers_too => false);
END $$;

CREATE OR REPLACE PROCEDURE cleave.hold_writers(index int) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('LOCK ONLY %s IN SHARE MODE', (SELECT relation FROM cleave.global_index WHERE id = index));
END $$;

-- On home.
CREATE OR REPLACE PROCEDURE cleave.end_build(built int)
BEGIN ATOMIC
  UPDATE cleave.global_index SET ready = true, digest = '' WHERE id = built;
  DELETE FROM cleave.index_build WHERE index = built;
  DELETE FROM cleave.concurrent_index WHERE local_index = (SELECT local_index FROM cleave.global_index WHERE id = built);
END;

-- On home, when a node is removed with whatever its logs hold: has the indexes that may have lost changes replaced.
CREATE OR REPLACE PROCEDURE cleave.distrust_logs()
BEGIN ATOMIC
  UPDATE cleave.global_index SET ready = false, layout = '', digest = '' WHERE NOT (synchronous AND ready);
END;

-- On home: how the builds of these indexes stand, or NULL if none is left.
CREATE OR REPLACE FUNCTION cleave.build_progress(indexes int[]) RETURNS text STABLE
RETURN (
  SELECT concat_ws('; ', format('building global index %I', name),
    CASE WHEN scanned IS NOT NULL THEN format('%s of %s entries made', least(applied, scanned), scanned) END, remark)
  FROM cleave.global_index LEFT JOIN cleave.index_build ON index = id
  WHERE id = ANY (indexes) AND NOT ready ORDER BY id LIMIT 1);

-- On home: fails, as if for a lock, while the index is being built.
CREATE OR REPLACE PROCEDURE cleave.require_built(building int)
BEGIN ATOMIC
  SELECT cleave.fail('lock_not_available', progress, 'See cleave.indexes.') FROM cleave.build_progress(ARRAY[building]) progress
  WHERE progress IS NOT NULL;
END;

-- What this node adds to a comparison, by the node on which entries belong: its rows' entries, less the changes in its log,
-- and the entries that it holds. "owned" has the positions of its rows, and "holders" each node's positions of entries.
CREATE OR REPLACE FUNCTION cleave.digest_index(index int, owned cleave.intervals, dropped cleave.intervals, holders jsonb)
RETURNS TABLE (node text, expected bigint, held bigint, difference numeric)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET bytea_output = hex SET array_nulls = on
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C' AS $$
BEGIN
  RETURN QUERY EXECUTE format($sql$
    WITH holder AS MATERIALIZED (SELECT key AS node, value::cleave.intervals AS positions FROM jsonb_each_text($4))
    SELECT node, sum(expected), sum(held), sum((held - expected) * hashtextextended(printed COLLATE "C", 0)::numeric)
    FROM (
      SELECT token, position, printed COLLATE "C", 1 AS expected, 0 AS held FROM cleave.scan_entries($1) WHERE position <@ $2
      %2$s
      UNION ALL
      SELECT token, position, format('%%s', e) COLLATE "C", 0, 1 FROM %1$s e) r
    JOIN holder ON %3$s <@ positions AND (held = 0 OR node = $5)
    WHERE NOT position <@ $3 GROUP BY node$sql$, cleave.entry_table(index),
    CASE WHEN to_regclass(cleave.entry_log(index)) IS NOT NULL THEN format(
      $sql$UNION ALL SELECT token, position, format('%%s', printed::%s) COLLATE "C", -count, 0 FROM %s$sql$,
      cleave.entry_table(index), cleave.entry_log(index)) END,
    cleave.position_source('r', 'cleave:index', '{token}'))
  USING index, owned, dropped, holders, cleave.this_node();
END $$;
