-- Calls of a deputy that leave nothing behind in the session: no setting, temporary object, prepared statement or deferred
-- trigger, any of which could get the owner's code run again later, as the session's role.

-- No rollback undoes a PREPARE, which may have replaced a statement that the session goes on to use.
CREATE OR REPLACE PROCEDURE cleave.forget_prepared() LANGUAGE plpgsql AS $$
DECLARE
  prepared text;
BEGIN
  FOR prepared IN SELECT name FROM pg_prepared_statements WHERE from_sql AND prepare_time >= statement_timestamp() LOOP
    EXECUTE format('DEALLOCATE %I', prepared);
  END LOOP;
END $$;

-- Runs a query as the table's owner, keeps its rows, and rolls back all else.
CREATE OR REPLACE FUNCTION cleave.read_as_owner(
  member regclass, query text, shape text, positions cleave.intervals DEFAULT NULL, path text DEFAULT NULL)
RETURNS SETOF record LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET work_mem = '32MB' AS $$
DECLARE
  owner CONSTANT regrole := cleave.table_owner(member);
  complete boolean := false;
BEGIN
  BEGIN
    RETURN QUERY EXECUTE format('SELECT * FROM cleave.run_as($1, $2, $3, positions => $4, path => $5) r (%s)', shape)
    USING owner, query, shape, positions, path;
    complete := true;
    RAISE SQLSTATE 'CLV01';
  EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
    CALL cleave.forget_prepared();
    IF NOT complete THEN
      RAISE;
    END IF;
  END;
END $$;

-- The first value of "SELECT what FROM member r rest".
CREATE OR REPLACE FUNCTION cleave.read_value(member regclass, what text, rest text DEFAULT '') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT answer FROM cleave.read_as_owner(member, format('SELECT (%s)::text FROM %s r %s', what, cleave.door_source(member), rest),
      'answer text') r (answer text));
END $$;

-- What cleave.write_as has PostgreSQL call. Changes to settings are about to be undone, so the answer leaves in a cursor.
CREATE OR REPLACE FUNCTION cleave.write_confined() RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  errand CONSTANT text[] := current_setting('cleave.errand');
  outcome refcursor := 'cleave_outcome';
  answered CONSTANT text := (
    SELECT answer FROM cleave.run_quietly_as(errand[1]::oid, errand[2], errand[3], path => errand[4]) r (answer text));
BEGIN
  OPEN outcome FOR SELECT answered;
  RETURN true;
END $$;

-- Runs a command as a role, quietly, or a query for one text. That happens while a materialized view is filled, which
-- PostgreSQL treats as a "security-restricted operation": it refuses what would be left behind, and puts the settings back.
CREATE OR REPLACE FUNCTION cleave.write_as(owner regrole, statement text, is_query boolean DEFAULT false, path text DEFAULT NULL,
  OUT answer text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  outcome refcursor := 'cleave_outcome';
BEGIN
  PERFORM set_config('cleave.errand', ARRAY[owner::oid::text, statement, CASE WHEN is_query THEN 'answer text' END, path]::text, true);
  IF cleave.is_trusted(owner) THEN
    PERFORM cleave.write_confined();
  ELSE
    EXECUTE format('CREATE MATERIALIZED VIEW cleave.confining_%1$s AS SELECT cleave.write_confined(); DROP MATERIALIZED VIEW cleave.confining_%1$s',
      pg_current_xact_id());
  END IF;
  FETCH outcome INTO answer;
  CLOSE outcome;
END $$;
