CREATE OR REPLACE FUNCTION cleave.counter(name text) RETURNS bigint
RETURN coalesce(nullif(current_setting(name, true), ''), '0')::bigint;

CREATE OR REPLACE FUNCTION cleave.require_propagation() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  IF EXISTS (SELECT FROM cleave.change WHERE transaction = NEW.transaction AND position = NEW.position) THEN
    PERFORM cleave.refuse(format('a change to replicated table %s has not reached its copies', NEW.relation),
      'Write through a router, and not from dynamic SQL or a deferred trigger.');
  END IF;
  RETURN NULL;
END $$;

DROP TRIGGER IF EXISTS propagated ON cleave.change;
CREATE CONSTRAINT TRIGGER propagated AFTER INSERT ON cleave.change INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.leads) EXECUTE FUNCTION cleave.require_propagation();
ALTER TABLE cleave.change ENABLE ALWAYS TRIGGER propagated;

-- It prints with format(), because a table's owner could replace a cast to text with code of their own.
CREATE OR REPLACE FUNCTION cleave.capture() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C'
SET timezone = 'UTC' SET bytea_output = hex AS $$
DECLARE
  old_row text := format('%s', OLD);
  new_row text := format('%s', NEW);
  place bigint;
  leads boolean;
BEGIN
  IF old_row = new_row THEN
    RETURN NULL;
  END IF;
  place := set_config('cleave.captured', (cleave.counter('cleave.captured') + 1)::text, true)::bigint;
  leads := NOT EXISTS (SELECT FROM cleave.change WHERE transaction = pg_current_xact_id() AND position = place - 1);
  IF leads THEN
    -- Whatever the client's SET CONSTRAINTS said.
    SET CONSTRAINTS cleave.propagated DEFERRED;
  END IF;
  INSERT INTO cleave.change VALUES (pg_current_xact_id(), place, TG_RELID, old_row, new_row, leads);
  RETURN NULL;
END $$;

-- Captures all the inserts of a statement at once, several times faster than row by row.
CREATE OR REPLACE FUNCTION cleave.capture_inserts() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C'
SET timezone = 'UTC' SET bytea_output = hex AS $$
DECLARE
  captured bigint;
BEGIN
  SET CONSTRAINTS cleave.propagated DEFERRED;
  EXECUTE format($sql$
    INSERT INTO cleave.change
    SELECT pg_current_xact_id(), %s + row_number() OVER (), $1, '', format('%%s', ROW(t.*)), row_number() OVER () = 1
    FROM inserted t$sql$, cleave.counter('cleave.captured')) USING TG_RELID;
  GET DIAGNOSTICS captured = ROW_COUNT;
  PERFORM set_config('cleave.captured', (cleave.counter('cleave.captured') + captured)::text, true);
  RETURN NULL;
END $$;

-- Records every row of a table as just inserted.
CREATE OR REPLACE PROCEDURE cleave.capture_rows(relation regclass)
LANGUAGE plpgsql SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3
SET lc_monetary = 'C'
SET timezone = 'UTC' SET bytea_output = hex AS $$
DECLARE
  earlier CONSTANT bigint := cleave.counter('cleave.captured');
  query CONSTANT text := format($sql$SELECT format('%%s', ROW(%s)) FROM %s r$sql$, cleave.columns_source(relation), cleave.door_source(relation));
  captured bigint;
BEGIN
  SET CONSTRAINTS cleave.propagated DEFERRED;
  INSERT INTO cleave.change
  SELECT pg_current_xact_id(), earlier + row_number() OVER (), capture_rows.relation, '', printed, row_number() OVER () = 1
  FROM cleave.read_as_owner(capture_rows.relation, query, 'printed text') r (printed text);
  GET DIAGNOSTICS captured = ROW_COUNT;
  PERFORM set_config('cleave.captured', (cleave.counter('cleave.captured') + captured)::text, true);
END $$;

-- A node finds the anomalies of SERIALIZABLE among its own transactions. A cycle that spans nodes must pass through writers
-- of replicated tables, as no others use two. If no two of those overlap, all nodes order them alike, and so each such cycle
-- has a part that one node rejects. So of two that do overlap, the second fails here.
CREATE OR REPLACE PROCEDURE cleave.order_serial_writers(purpose text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF current_setting('transaction_isolation') = 'serializable' THEN
    CALL cleave.require_router_call(purpose);
    INSERT INTO cleave.serial_writer DEFAULT VALUES ON CONFLICT (only_row) DO UPDATE SET only_row = true;
  END IF;
END $$;

-- Removes the next batch of changes and returns it, a row for each table, in order within each.
CREATE OR REPLACE FUNCTION cleave.take_changes()
RETURNS TABLE (label text, old_rows text, new_rows text, nodes text, more boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
-- Any other plan would sort all that is left for each batch.
SET enable_seqscan = off SET jit = off SET enable_bitmapscan = off AS $$
DECLARE
  max_rows CONSTANT int := 20000;
  max_bytes CONSTANT int := 2 * 1024 * 1024;
  max_row_bytes CONSTANT int := 16 * 1024 * 1024;
  me CONSTANT xid8 := pg_current_xact_id();
  taken bigint := cleave.counter('cleave.taken');
  upto bigint;
  largest bigint;
BEGIN
  CALL cleave.require_router_call('take');
  SELECT max(position), max(size) INTO upto, largest
  FROM (
    SELECT position, size, sum(size) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - size AS before
    FROM cleave.change, LATERAL (SELECT octet_length(old_row)::bigint + octet_length(new_row)) s (size)
    WHERE transaction = me AND position > taken ORDER BY position LIMIT max_rows) next
  WHERE before < max_bytes;
  IF upto IS NULL THEN
    RETURN;
  ELSIF largest > max_row_bytes THEN
    PERFORM cleave.fail('program_limit_exceeded', 'a change to one row of a replicated table is larger than 16 MB',
      'The old and the new row count together, as text. Keep large values in a plain or a sharded table.');
  END IF;
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    -- Fails if a node has joined since the snapshot, which would leave that node out.
    PERFORM FROM cleave.node WHERE name = 'home' FOR SHARE;
  END IF;
  CALL cleave.order_serial_writers('take');
  PERFORM set_config('cleave.taken', upto::text, true);
  RETURN QUERY
  WITH batch AS (DELETE FROM cleave.change WHERE transaction = me AND position > taken AND position <= upto RETURNING *)
  SELECT cleave.label(relation),
    cleave.pack(array_agg(old_row ORDER BY position)::text), cleave.pack(array_agg(new_row ORDER BY position)::text),
    array_to_string(cleave.other_nodes(), ','), upto < cleave.counter('cleave.captured')
  FROM batch GROUP BY relation ORDER BY min(position);
END $$;
