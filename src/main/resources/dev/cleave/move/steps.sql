-- The mover's steps on a node, and what it asks of one.

-- On home: what a node must know, as the arguments of cleave.adopt_moves. The given legs count as ended.
CREATE OR REPLACE FUNCTION cleave.move_facts(node text, ended int[], OUT partitions jsonb, OUT transits jsonb) STABLE
BEGIN ATOMIC
  SELECT (SELECT jsonb_agg(p ORDER BY keyspace, positions) FROM cleave.partition p), jsonb_agg(t ORDER BY leg)
  FROM (
    SELECT leg, keyspace, role, range_agg(positions) AS positions, false AS gone
    FROM cleave.open_move, LATERAL (VALUES
      (source, CASE WHEN state IN ('copying', 'catching_up') THEN 'leaving' WHEN state = 'cleaning' THEN 'left' END),
      (target, CASE WHEN state IN ('copying', 'catching_up') THEN 'arriving' WHEN state = 'abandoning' THEN 'left' END)
    ) side (name, role)
    WHERE name = node AND role IS NOT NULL AND leg <> ALL (ended)
    GROUP BY leg, keyspace, role
    UNION ALL
    -- Each owner closes all of a drop, as it may come to own all of it.
    SELECT leg, keyspace, CASE state WHEN 'dropping' THEN 'dropped' ELSE 'closed' END, range_agg(positions), false
    FROM cleave.open_drop WHERE leg <> ALL (ended)
    GROUP BY leg, keyspace, state HAVING bool_or(source = node)) t;
END;

CREATE OR REPLACE PROCEDURE cleave.create_closed_sequence(keyspace text) LANGUAGE plpgsql AS $$
DECLARE
  closed text := cleave.closed_sequence(keyspace);
  grantee text;
BEGIN
  EXECUTE format('CREATE SEQUENCE %1$s MINVALUE 0; REVOKE ALL ON %1$s FROM PUBLIC', closed);
  -- Takes back what ALTER DEFAULT PRIVILEGES gave away.
  FOR grantee IN
    SELECT DISTINCT acl.grantee::regrole FROM pg_class, aclexplode(relacl) acl
    WHERE oid = closed::regclass AND acl.grantee <> relowner
  LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %s', closed, grantee);
  END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE cleave.close_leg(closing int)
BEGIN ATOMIC
  SELECT setval(cleave.closed_sequence(keyspace), leg) FROM cleave.transit WHERE leg = closing;
END;

-- Only for a leg whose owner is known not to have changed.
CREATE OR REPLACE PROCEDURE cleave.reopen_leg(closed int)
BEGIN ATOMIC
  SELECT setval(cleave.closed_sequence(keyspace), leg - 1) FROM cleave.transit
  WHERE leg = closed AND CASE WHEN role = 'leaving' THEN pg_sequence_last_value(cleave.closed_sequence(keyspace)) = leg END;
END;

-- Makes a closed leg's rows strays to foreign keys. Its transaction holds the barrier, and commits after the new owner.
CREATE OR REPLACE PROCEDURE cleave.release_leg(closed int)
BEGIN ATOMIC
  UPDATE cleave.transit SET gone = true WHERE leg = closed;
END;

-- Brings this node's partitions, legs and guards into line with home, where the caller holds the schema lock.
CREATE OR REPLACE PROCEDURE cleave.adopt_moves(partitions jsonb, transits jsonb) LANGUAGE plpgsql AS $$
DECLARE
  t record;
BEGIN
  IF partitions IS NOT DISTINCT FROM (SELECT jsonb_agg(p ORDER BY keyspace, positions) FROM cleave.partition p)
    AND transits IS NOT DISTINCT FROM (SELECT jsonb_agg(known ORDER BY leg) FROM cleave.transit known)
  THEN
    RETURN;
  END IF;
  -- Waits for DDL that is still prepared here, and fails any whose snapshot would miss this change.
  UPDATE cleave.cluster SET epoch = epoch;
  IF cleave.this_node() <> 'home' THEN
    DELETE FROM cleave.partition;
    INSERT INTO cleave.partition SELECT * FROM jsonb_populate_recordset(NULL::cleave.partition, partitions)
    WHERE keyspace IN (SELECT name FROM cleave.keyspace);
  END IF;
  DELETE FROM cleave.transit;
  INSERT INTO cleave.transit SELECT * FROM jsonb_populate_recordset(NULL::cleave.transit, transits);
  CALL cleave.forget_brought_values();
  FOR t IN
    SELECT DISTINCT keyspace FROM cleave.transit
    WHERE role = 'leaving' AND to_regclass(cleave.closed_sequence(keyspace)) IS NULL
  LOOP
    CALL cleave.create_closed_sequence(t.keyspace);
  END LOOP;
  CALL cleave.repair_guards();
END $$;

-- On a target, before a commit that brings strays: waits for the transactions that have dropped those of a parent.
CREATE OR REPLACE PROCEDURE cleave.admit_strays(arriving int)
BEGIN ATOMIC
  SELECT pg_advisory_xact_lock(cleave.barrier(), arriving);
END;

-- The same for a transaction that must outlive the lock's timeout.
CREATE OR REPLACE FUNCTION cleave.try_to_admit_strays(arriving int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.admit_strays(arriving);
  RETURN true;
EXCEPTION WHEN lock_not_available THEN
  RETURN false;
END $$;

CREATE OR REPLACE PROCEDURE cleave.accept_leg(complete int) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE cleave.transit SET role = 'arrived' WHERE leg = complete;
  CALL cleave.repair_guards();
END $$;

-- On home: makes one partition of the neighbours that have one owner and that nothing keeps apart.
CREATE OR REPLACE FUNCTION cleave.join_neighbours(space text) RETURNS void
BEGIN ATOMIC
  WITH marked AS (
    SELECT positions, cut OR pinned OR (NOT lag(pinned) OVER rising AND lag(node) OVER rising = node) IS NOT TRUE AS starts
    FROM cleave.partition WHERE keyspace = space WINDOW rising AS (ORDER BY positions)),
  numbered AS (SELECT positions, count(*) FILTER (WHERE starts) OVER (ORDER BY positions) AS run FROM marked),
  joined AS (
    DELETE FROM cleave.partition p USING (SELECT *, count(*) OVER (PARTITION BY run) AS parts FROM numbered) n
    WHERE p.keyspace = space AND p.positions = n.positions AND parts > 1 RETURNING p.*, run)
  INSERT INTO cleave.partition SELECT space, range_merge(range_agg(positions)), node, bool_or(cut) FROM joined GROUP BY run, node;
END;

-- On home: gives the positions to the node.
CREATE OR REPLACE PROCEDURE cleave.reassign(space text, moved cleave.intervals, owner text)
BEGIN ATOMIC
  WITH old AS (DELETE FROM cleave.partition WHERE keyspace = space AND positions && moved RETURNING *)
  INSERT INTO cleave.partition
  SELECT space, piece, side.node, cut AND lower(piece) = lower(positions), pinned
  FROM old,
    LATERAL (VALUES (multirange(positions) - moved, old.node), (multirange(positions) * moved, owner)) side (pieces, node),
    unnest(pieces) piece;
  SELECT cleave.join_neighbours(space);
END;

-- The transactions of others, prepared ones too, that may write to the keyspace without taking another table lock.
CREATE OR REPLACE FUNCTION cleave.writers(space text) RETURNS SETOF text
BEGIN ATOMIC
  SELECT DISTINCT virtualtransaction FROM pg_locks l JOIN cleave.distribution d ON d.relation = l.relation
  WHERE locktype = 'relation' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND d.keyspace = space AND granted AND mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock', 'SIReadLock')
    AND NOT EXISTS (SELECT FROM cleave.mover_connection m WHERE m.pid = l.pid);
END;

-- Whether a client has waited so long for a user's table or a row that one of these legs' connections has locked.
-- A VACUUM or the like can wait for the copy's next commit: see cleave.hold_still.
CREATE OR REPLACE FUNCTION cleave.is_in_the_way(legs int[], patience interval) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  waiter record;
BEGIN
  FOR waiter IN
    SELECT pid, relation FROM pg_locks
    WHERE NOT granted AND waitstart < clock_timestamp() - patience AND locktype IN ('relation', 'transactionid')
      AND mode <> 'ShareUpdateExclusiveLock'
  LOOP
    IF waiter.pid NOT IN (SELECT pid FROM cleave.mover_connection)
      AND NOT EXISTS (SELECT FROM pg_class WHERE oid = waiter.relation AND relnamespace = 'cleave'::regnamespace)
      AND pg_blocking_pids(waiter.pid) && ARRAY(SELECT pid FROM cleave.mover_connection WHERE leg = ANY (legs))
    THEN
      RETURN true;
    END IF;
  END LOOP;
  RETURN false;
END $$;

-- Cancels the statements that the legs' connections are running.
CREATE OR REPLACE FUNCTION cleave.interrupt(legs int[]) RETURNS bigint
RETURN (SELECT count(pg_cancel_backend(pid)) FROM cleave.mover_connection WHERE leg = ANY (legs));

-- Ends the legs' connections, and returns how many were still there.
CREATE OR REPLACE FUNCTION cleave.disconnect(legs int[]) RETURNS bigint
RETURN (SELECT count(pg_terminate_backend(pid)) FROM cleave.mover_connection WHERE leg = ANY (legs));
