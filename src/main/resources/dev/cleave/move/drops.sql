-- What the guards and the mover do while partitions are dropped. See dev.cleave.move.Drop.

-- A transaction may keep a guard from before the drop ended, so this looks again where its snapshot allows.
CREATE OR REPLACE FUNCTION cleave.reject_dropped_row(member regclass, closed int, bytes bytea) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted')
    OR EXISTS (SELECT FROM cleave.transit WHERE leg = closed)
  THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state',
      format('this row lies in partitions of keyspace "%s" that are being dropped',
        (SELECT keyspace FROM cleave.distribution WHERE relation = member)),
      'Write it again when cleave.moves shows that the drop is done.');
  ELSIF NOT cleave.accepts_by_now(member, bytes) THEN
    PERFORM cleave.reject_row(member);
  END IF;
END $$;

-- On home: hides a drop's rows, unless it has been cancelled. The update that finds that out waits for cleave.cancel_move.
CREATE OR REPLACE PROCEDURE cleave.end_closing(closed int)
BEGIN ATOMIC
  WITH locked AS (SELECT cancel_requested FROM cleave.move WHERE leg = closed AND state = 'closing' FOR UPDATE)
  UPDATE cleave.move SET state = CASE WHEN cancelled THEN 'reopening' ELSE 'dropping' END, cancel_requested = cancelled, remark = NULL
  FROM (SELECT bool_or(cancel_requested) FROM locked) verdict (cancelled)
  WHERE leg = closed AND state = 'closing';
  SELECT cleave.raise_epoch();
END;

-- On home: the rows are gone, so the partitions that held them become one in each bucket, with the owner of the last.
CREATE OR REPLACE PROCEDURE cleave.end_dropping(swept int) LANGUAGE plpgsql AS $$
DECLARE
  space text := (SELECT min(keyspace) FROM cleave.open_move WHERE leg = swept);
  emptied cleave.interval;
BEGIN
  -- Each starts where a bucket does, and ends inside it.
  FOR emptied IN SELECT unnest(range_agg(positions)) FROM cleave.open_move WHERE leg = swept AND state = 'dropping' LOOP
    CALL cleave.set_cut(space, upper(emptied), true);
    DELETE FROM cleave.automatic WHERE keyspace = space AND emptied @> position;
    WITH old AS (DELETE FROM cleave.partition WHERE keyspace = space AND positions <@ emptied RETURNING *)
    INSERT INTO cleave.partition SELECT space, emptied, node, lower(emptied) <> '' FROM old ORDER BY positions DESC LIMIT 1;
  END LOOP;
  UPDATE cleave.move SET state = 'reopening' WHERE leg = swept AND state = 'dropping';
  PERFORM cleave.raise_epoch();
END $$;

-- On home: the statements that delete the index entries of a drop's rows, in order. They fail, as if for a lock, until
-- no such entry can still arrive.
CREATE OR REPLACE FUNCTION cleave.dropped_entries(closed int) RETURNS TABLE (node text, command text) STABLE
BEGIN ATOMIC
  SELECT node, command
  FROM (SELECT keyspace, range_agg(positions) AS positions FROM cleave.open_move WHERE leg = closed GROUP BY keyspace) gone
  JOIN cleave.distribution USING (keyspace) JOIN cleave.global_index i USING (relation),
  cleave.within_source('r.position', gone.positions) is_gone, LATERAL (
    SELECT 1, 'home', format('CALL cleave.require_built(%s)', i.id) WHERE NOT i.ready
    UNION ALL
    SELECT 2, name, format('CALL cleave.require_relayed(%s, %L)', i.id, is_gone) FROM cleave.node WHERE NOT i.synchronous
    UNION ALL
    SELECT 3, p.node, format('CALL cleave.await_prepared_writers(%1$L); DELETE FROM %1$s r WHERE %2$s AND %3$s',
      cleave.entry_table(i.id), is_gone,
      cleave.within_source(cleave.position_source('r', 'cleave:index', '{token}'), range_agg(p.positions)))
    FROM cleave.partition p WHERE p.keyspace = 'cleave:index' GROUP BY p.node) steps (step, node, command)
  ORDER BY step;
END;
