-- On home, in the caller's transaction: records a reshape, and refuses one that could not succeed.

-- Whether the client has said BEGIN, which only the router can tell.
CREATE OR REPLACE FUNCTION cleave.in_block() RETURNS boolean STABLE
RETURN current_setting('cleave.in_block', true) IS DISTINCT FROM 'false';

CREATE OR REPLACE VIEW cleave.new_shape AS
SELECT w.reshape, (w.relation, w.kind, w.keyspace, cleave.column_names(w.relation, w.key_numbers))::cleave.shape AS shape
FROM cleave.pending_shape w;

-- Says whether a reshape to this shape is under way, for which the caller then waits too. Refuses any other shape.
CREATE OR REPLACE FUNCTION cleave.joins_reshape(new cleave.shape) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  pending cleave.new_shape := (SELECT n FROM cleave.new_shape n WHERE (n.shape).relation = new.relation);
BEGIN
  IF pending.reshape IS NULL THEN
    RETURN false;
  ELSIF pending.shape IS DISTINCT FROM new OR cleave.in_block() THEN
    PERFORM cleave.fail('object_in_use', format('table %s is being reshaped', new.relation),
      'Wait until cleave.reshapes shows that it has ended.');
  END IF;
  CALL cleave.request(jsonb_build_object('kind', 'reshape', 'id', pending.reshape));
  RETURN true;
END $$;

CREATE OR REPLACE PROCEDURE cleave.plan_reshape(new cleave.shape) LANGUAGE plpgsql AS $$
DECLARE
  job bigint := (
    SELECT id FROM cleave.reshape WHERE state = 'planned' AND id = cleave.counter('cleave.own_reshape'));
BEGIN
  CALL cleave.require_read_committed(format('moving the rows of table %s', new.relation));
  IF job IS NULL THEN
    DELETE FROM cleave.reshape WHERE ended_at < now() - interval '30 days' AND NOT untidy;
    INSERT INTO cleave.reshape DEFAULT VALUES RETURNING id INTO job;
    PERFORM set_config('cleave.own_reshape', job::text, true);
    CALL cleave.request(jsonb_build_object('kind', 'reshape', 'id', job));
    -- Or the identity would be the client's lastval().
    DISCARD SEQUENCES;
  END IF;
  INSERT INTO cleave.wanted_shape VALUES (job, new.relation, new.kind, new.keyspace,
    ARRAY(
      SELECT attnum FROM pg_attribute WHERE attrelid = new.relation AND attname = ANY (new.key)
      ORDER BY array_position(new.key, attname)));
END $$;

-- Puts a reshape's shapes in home's facts.
CREATE OR REPLACE PROCEDURE cleave.record_shapes(job bigint) LANGUAGE plpgsql AS $$
DECLARE
  new cleave.shape;
BEGIN
  FOR new IN SELECT (shape).* FROM cleave.new_shape WHERE reshape = job LOOP
    DELETE FROM cleave.distribution WHERE relation IN (SELECT cleave.family(new.relation));
    CALL cleave.record_shape(new);
  END LOOP;
END $$;

-- Tries the shapes out, and takes them back.
CREATE OR REPLACE PROCEDURE cleave.check_reshape(job bigint) LANGUAGE plpgsql AS $$
DECLARE
  new cleave.shape;
  rule name;
BEGIN
  FOR new IN SELECT (shape).* FROM cleave.new_shape WHERE reshape = job LOOP
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = new.relation) THEN
      PERFORM cleave.fail('undefined_table', 'a table was dropped before its rows could be moved',
        'See cleave.tables.');
    END IF;
    CALL cleave.require_declarable(new.relation);
    PERFORM cleave.keyspace_for(new.relation, new.key, new.keyspace) WHERE new.kind = 'sharded';
    -- Unlike a trigger, it cannot be switched off without shutting readers out.
    SELECT rulename INTO rule FROM pg_rewrite
    WHERE ev_class = new.relation AND ev_type = '4' AND ev_enabled IN ('A', 'R');
    IF FOUND THEN
      PERFORM cleave.refuse(format('rule %I on table %s would fire for the rows that are moved', rule, new.relation),
        'Use ALTER TABLE ... ENABLE RULE, without ALWAYS or REPLICA, until they have moved.');
    END IF;
  END LOOP;
  BEGIN
    CALL cleave.record_shapes(job);
    CALL cleave.check_constraints(final => true);
    RAISE SQLSTATE 'CLV02';
  EXCEPTION WHEN SQLSTATE 'CLV02' THEN
  END;
END $$;

-- At the commit, because a later call of the same transaction may cure what an earlier one breaks.
CREATE OR REPLACE FUNCTION cleave.check_new_reshape() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.check_reshape(NEW.id);
  RETURN NULL;
END $$;

DROP TRIGGER IF EXISTS checked ON cleave.reshape;
CREATE CONSTRAINT TRIGGER checked AFTER INSERT ON cleave.reshape INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION cleave.check_new_reshape();
