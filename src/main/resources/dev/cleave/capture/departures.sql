-- A statement that may give rows keys of other nodes runs as the client wrote it, where the rows are. The guard takes
-- each row that the node does not own out of its table, and the router carries it to its owner: see arrivals.sql.

CREATE OR REPLACE FUNCTION cleave.require_carriage() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  IF EXISTS (SELECT FROM cleave.departure WHERE transaction = NEW.transaction AND number = NEW.number) THEN
    PERFORM cleave.reject_row(NEW.relation);
  END IF;
  RETURN NULL;
END $$;

DROP TRIGGER IF EXISTS carried ON cleave.departure;
CREATE CONSTRAINT TRIGGER carried AFTER INSERT ON cleave.departure INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION cleave.require_carriage();
ALTER TABLE cleave.departure ENABLE ALWAYS TRIGGER carried;

CREATE OR REPLACE PROCEDURE cleave.note_carrier(tables oid[]) LANGUAGE plpgsql AS $$
DECLARE
  me CONSTANT xid8 := pg_current_xact_id();
BEGIN
  WITH roots AS (SELECT DISTINCT coalesce(pg_partition_root(member), member) AS root FROM unnest(tables) member),
  replaced AS (
    DELETE FROM cleave.carrier WHERE (root, transaction) IN (
      SELECT root, transaction FROM cleave.carrier JOIN roots USING (root) WHERE transaction <> me
      FOR UPDATE OF carrier SKIP LOCKED)
    RETURNING root, transaction)
  INSERT INTO cleave.carrier AS c
  SELECT root, me, ARRAY(SELECT transaction FROM replaced WHERE replaced.root = roots.root) FROM roots
  ON CONFLICT (root, transaction) DO UPDATE SET replaced = c.replaced || excluded.replaced WHERE excluded.replaced <> '{}';
END $$;

-- Changes when another transaction commits that carried rows of these tables. One that is prepared here is waited for,
-- as it may have committed where its rows were, which leaves them on no node.
CREATE OR REPLACE FUNCTION cleave.carriers(tables text[]) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_prepared_xact()) THEN
    CALL cleave.await_prepared_writers('cleave.carrier');
  END IF;
  RETURN ARRAY(
    SELECT other FROM cleave.carrier, unnest(tables::regclass[]) member,
      unnest(CASE WHEN transaction = pg_current_xact_id_if_assigned() THEN replaced ELSE ARRAY[transaction] END) other
    WHERE root = coalesce(pg_partition_root(member), member) ORDER BY other)::text;
END $$;

-- Returns the number of the last departure before them.
CREATE OR REPLACE FUNCTION cleave.allow_departures() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SET CONSTRAINTS cleave.carried DEFERRED;
  PERFORM set_config('cleave.departing', 'on', true);
  RETURN cleave.counter('cleave.departed');
END $$;

CREATE OR REPLACE FUNCTION cleave.may_depart() RETURNS boolean STABLE
RETURN coalesce(current_setting('cleave.departing', true) = 'on', false);

-- Says whether any row has departed since.
CREATE OR REPLACE FUNCTION cleave.end_departures(since bigint) RETURNS boolean
RETURN set_config('cleave.departing', 'off', true) = 'off' AND cleave.counter('cleave.departed') > since;

CREATE OR REPLACE FUNCTION cleave.delete_row(member regclass, place tid, quiet boolean, OUT printed text) LANGUAGE plpgsql AS $$
DECLARE
  owner CONSTANT regrole := cleave.table_owner(member);
  statement CONSTANT text := format($sql$DELETE FROM ONLY %s r WHERE ctid = $1 RETURNING format('%%s', ROW(%s))$sql$,
    cleave.door(member, owner), cleave.columns_source(member));
BEGIN
  IF quiet THEN
    SELECT * INTO printed FROM cleave.run_quietly_as(owner, statement, 'gone text', place) r (gone text);
  ELSE
    SELECT * INTO printed FROM cleave.run_as(owner, statement, 'gone text', place) r (gone text);
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.refuse_insistent(member regclass, name name) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM cleave.refuse(
    format('a row of table %s cannot go to another node, as that would set off "%s"', member, name),
    'Use plain ENABLE for it, and not ENABLE ALWAYS or ENABLE REPLICA.');
END $$;

-- What a guard does with a row that the node does not own. It runs before the row's foreign keys are checked, and
-- PostgreSQL does not check a row that is gone. Actions ON UPDATE still follow, and their rows depart in turn.
-- "old_writer" wrote the version before this one, and is NULL for an insert.
CREATE OR REPLACE FUNCTION cleave.depart(member regclass, place tid, new_position bytea, old_writer xid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET extra_float_digits = 3 SET lc_monetary = 'C'
SET timezone = 'UTC' SET bytea_output = hex AS $$
DECLARE
  t record;
  quiet boolean := false;
  printed text;
BEGIN
  -- No join and no aggregate, as this is planned again after each quiet delete.
  FOR t IN
    SELECT tgname, tgenabled FROM pg_trigger
    WHERE tgrelid = member AND tgtype & 8 <> 0 AND NOT starts_with(tgfoid::regproc::text, 'cleave.')
  LOOP
    IF t.tgenabled = 'A' OR t.tgenabled = 'R' THEN
      CALL cleave.refuse_insistent(member, t.tgname);
    END IF;
    quiet := true;
  END LOOP;
  IF NOT quiet THEN
    PERFORM FROM cleave.transit LIMIT 1;
    quiet := FOUND;
  END IF;
  printed := cleave.delete_row(member, place, quiet);
  -- A row that has been changed again departs in its last version.
  IF printed IS NOT NULL THEN
    INSERT INTO cleave.departure VALUES (pg_current_xact_id(),
      set_config('cleave.departed', (cleave.counter('cleave.departed') + 1)::text, true)::bigint, member, new_position, printed,
      coalesce(age(old_writer) <= 0, true));
  END IF;
END $$;

-- Removes the next batch of rows, and returns it in order.
CREATE OR REPLACE FUNCTION cleave.take_departures(after bigint)
RETURNS TABLE (number bigint, keyspace int, "position" text, label text, packed text, more boolean, root text, again boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off SET enable_bitmapscan = off AS $$
#variable_conflict use_column
DECLARE
  max_rows CONSTANT int := 10000;
  max_bytes CONSTANT int := 2 * 1024 * 1024;
  max_row_bytes CONSTANT int := 16 * 1024 * 1024;
  me CONSTANT xid8 := pg_current_xact_id();
  batch record;
BEGIN
  CALL cleave.require_router_call('take departures');
  SELECT max(number) AS upto, max(size) AS largest, array_agg(DISTINCT relation) AS tables INTO batch
  FROM (
    SELECT number, relation, size, sum(size) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) - size AS before
    FROM cleave.departure, octet_length(printed) size
    WHERE transaction = me AND number > after ORDER BY number LIMIT max_rows) next
  WHERE before < max_bytes;
  IF batch.largest > max_row_bytes THEN
    PERFORM cleave.fail('program_limit_exceeded', 'a row that goes to another node is larger than 16 MB as text',
      'Delete it and insert it again, in one transaction.');
  END IF;
  CALL cleave.note_carrier(batch.tables::oid[]);
  RETURN QUERY
  WITH taken AS (
    DELETE FROM cleave.departure WHERE transaction = me AND number > after AND number <= batch.upto RETURNING *),
  described AS MATERIALIZED (
    SELECT relation, k.id, cleave.label(relation) AS label,
      cleave.label(coalesce(pg_partition_root(relation), relation)) AS root
    FROM cleave.distribution d JOIN cleave.keyspace k ON k.name = d.keyspace WHERE relation = ANY (batch.tables))
  SELECT number, id, encode(position, 'hex'), label, cleave.pack(printed), batch.upto < cleave.counter('cleave.departed'),
    root, again
  FROM taken LEFT JOIN described USING (relation) ORDER BY number;
END $$;
