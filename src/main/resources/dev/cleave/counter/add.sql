-- How a client adds to a counter: on whichever node runs the call, and without ever waiting for a row.

-- Cleave's administrators may use every counter. Other roles need the privilege on its view in schema cleave_counter.
CREATE OR REPLACE FUNCTION cleave.may_count(role name, counter text, privilege text) RETURNS boolean STABLE
RETURN pg_has_role(role, 'cleave_admin', 'USAGE')
  OR has_table_privilege(role, to_regclass(format('cleave_counter.%I', counter)), privilege) IS TRUE;

CREATE OR REPLACE FUNCTION cleave.counter_named(counter text, OUT known cleave.split_counter)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT * INTO known FROM cleave.split_counter WHERE name = counter;
  IF NOT FOUND THEN
    PERFORM cleave.fail('undefined_object', format('counter %s does not exist', coalesce('"' || left(counter, 80) || '"', 'NULL')),
      'Make it with cleave.create_counter.');
  END IF;
END $$;

CREATE OR REPLACE FUNCTION cleave.deny_counter(counter text, privilege text) RETURNS void STABLE
RETURN cleave.fail('insufficient_privilege', format('permission denied for counter "%s"', counter),
  format('It takes GRANT %s ON cleave_counter.%I.', privilege, counter));

-- Locks a way that no other open transaction has added to. NULL if there is none.
CREATE OR REPLACE FUNCTION cleave.free_way(id int, OUT free uuid) LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('transaction_isolation') IN ('read committed', 'read uncommitted') THEN
    SELECT way INTO free FROM cleave.counter_way WHERE counter = id LIMIT 1 FOR UPDATE SKIP LOCKED;
    RETURN;
  END IF;
  BEGIN
    SELECT way INTO free FROM cleave.counter_way WHERE counter = id ORDER BY gen_random_uuid() LIMIT 1 FOR UPDATE SKIP LOCKED;
  EXCEPTION WHEN serialization_failure THEN
    -- It has changed since the snapshot, which need not fail an add.
  END;
END $$;

-- Deletes the ways beyond the counter's number, as far as they are free, and returns their sum.
CREATE OR REPLACE FUNCTION cleave.take_spare_ways(c cleave.split_counter, own uuid, OUT taken numeric) LANGUAGE plpgsql AS $$
DECLARE
  spare CONSTANT bigint := (SELECT count(*) FROM cleave.counter_way WHERE counter = c.id) - c.ways;
BEGIN
  taken := 0;
  IF spare > 0 THEN
    BEGIN
      WITH gone AS (
        DELETE FROM cleave.counter_way WHERE counter = c.id AND way = ANY (ARRAY(
          SELECT way FROM cleave.counter_way WHERE counter = c.id AND way <> own LIMIT spare FOR UPDATE SKIP LOCKED))
        RETURNING amount)
      SELECT coalesce(sum(amount), 0) INTO taken FROM gone;
    EXCEPTION WHEN serialization_failure THEN
      -- A later add will take them.
    END;
  END IF;
END $$;

-- A node that owns nothing hands its ways to home, and may then be removed at any time.
CREATE OR REPLACE PROCEDURE cleave.require_counting() LANGUAGE plpgsql AS $$
DECLARE
  here CONSTANT text := cleave.this_node();
BEGIN
  IF here <> 'home' AND NOT EXISTS (SELECT FROM cleave.partition WHERE node = here)
    AND NOT EXISTS (SELECT FROM cleave.transit WHERE role IN ('arriving', 'arrived'))
  THEN
    PERFORM cleave.fail('serialization_failure', format('node "%s" owns no partition, so it takes no adds', here),
      'Try again, through a router.');
  END IF;
END $$;

-- A transaction remembers where its way lies. Through the index, each of its adds would pass all the versions before.
CREATE OR REPLACE FUNCTION cleave.record_add() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
  c CONSTANT cleave.split_counter := cleave.counter_named(NEW.counter);
  memo CONSTANT text := 'cleave.way_' || c.id % 256;
  place tid := nullif(current_setting(memo, true), '');
  free uuid;
  taken numeric;
BEGIN
  IF NOT cleave.may_count(NEW.adder, c.name, 'UPDATE') THEN
    PERFORM cleave.deny_counter(c.name, 'UPDATE');
  ELSIF NEW.amount IS NULL THEN
    PERFORM cleave.fail('null_value_not_allowed', format('cannot add NULL to counter "%s"', c.name), 'Use coalesce.');
  END IF;
  IF place IS NOT NULL THEN
    UPDATE cleave.counter_way SET amount = amount + NEW.amount WHERE ctid = place AND counter + 0 = c.id RETURNING ctid INTO place;
  END IF;
  IF place IS NULL THEN
    free := cleave.free_way(c.id);
    IF free IS NULL THEN
      INSERT INTO cleave.counter_way (counter, amount) VALUES (c.id, NEW.amount) RETURNING ctid INTO place;
      CALL cleave.require_counting();
    ELSE
      taken := cleave.take_spare_ways(c, free);
      UPDATE cleave.counter_way SET amount = amount + NEW.amount + taken WHERE counter = c.id AND way = free RETURNING ctid INTO place;
    END IF;
  END IF;
  PERFORM set_config(memo, place::text, true);
  RETURN NULL;
END $$;

-- A function with its definer's rights cannot tell who called it, but a trigger's condition can.
CREATE OR REPLACE TRIGGER recorded BEFORE INSERT ON cleave.adding
FOR EACH ROW WHEN (NEW.adder = current_user) EXECUTE FUNCTION cleave.record_add();
ALTER TABLE cleave.adding ENABLE ALWAYS TRIGGER recorded;

CREATE OR REPLACE FUNCTION cleave.counter_add(name text, amount bigint DEFAULT 1) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO cleave.adding VALUES (current_user, name, amount);
END $$;
