-- Making, changing and dropping counters.

-- Makes this node's counter as home has decided; NULL ways drop it. Its view is there only to bear privileges.
CREATE OR REPLACE PROCEDURE cleave.keep_counter(name text, id int, ways int)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
  view CONSTANT text := format('cleave_counter.%I', name);
  made pg_class;
BEGIN
  -- Waits for the declaration before this one, which may have committed on home and not yet here.
  LOCK cleave.keyspace IN SHARE ROW EXCLUSIVE MODE;
  IF ways IS NULL THEN
    DELETE FROM cleave.split_counter c WHERE c.name = keep_counter.name;
    EXECUTE 'DROP VIEW IF EXISTS ' || view;
    -- The ways of open transactions count for nothing by now, and go with the next counter that is dropped.
    DELETE FROM cleave.counter_way WHERE (counter, way) IN (
      SELECT counter, way FROM cleave.counter_way WHERE counter NOT IN (SELECT c.id FROM cleave.split_counter c)
      FOR UPDATE SKIP LOCKED);
    RETURN;
  END IF;
  UPDATE cleave.split_counter c SET ways = keep_counter.ways WHERE c.name = keep_counter.name;
  IF NOT FOUND THEN
    INSERT INTO cleave.split_counter VALUES (name, id, ways);
    CALL cleave.create_counter_schema();
    EXECUTE format('CREATE VIEW %s AS SELECT %L::text AS name', view, name);
    SELECT * INTO made FROM pg_class WHERE oid = view::regclass;
    CALL cleave.revoke_all('TABLE ' || view, made.relowner, made.relacl);
    EXECUTE format('GRANT SELECT, UPDATE ON %s TO cleave_admin WITH GRANT OPTION', view);
  END IF;
END $$;

-- A node that joins is given this schema and its views, with their grants, as if they were a user's.
CREATE OR REPLACE PROCEDURE cleave.create_counter_schema() LANGUAGE plpgsql AS $$
DECLARE
  made pg_namespace := (SELECT n FROM pg_namespace n WHERE nspname = 'cleave_counter');
BEGIN
  IF made.oid IS NULL THEN
    CREATE SCHEMA cleave_counter;
    SELECT * INTO made FROM pg_namespace WHERE nspname = 'cleave_counter';
    CALL cleave.revoke_all('SCHEMA cleave_counter', made.nspowner, made.nspacl);
    GRANT USAGE ON SCHEMA cleave_counter TO PUBLIC;
  ELSIF NOT pg_has_role(made.nspowner, current_user, 'USAGE') THEN
    PERFORM cleave.refuse('counters need the schema cleave_counter, which another role has made', 'Rename that schema.');
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.declare_counter(name text, id int, ways int) LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.keep_counter(name, id, ways);
  CALL cleave.request(jsonb_build_object('kind', 'counter', 'packedName', cleave.pack(name), 'id', id, 'ways', ways));
END $$;

CREATE OR REPLACE PROCEDURE cleave.require_ways(ways int)
BEGIN ATOMIC
  SELECT cleave.fail('invalid_parameter_value', 'ways must be from 1 to 1024', 'The default is 16.')
  WHERE ways BETWEEN 1 AND 1024 IS NOT TRUE;
END;

CREATE OR REPLACE PROCEDURE cleave.create_counter(name text, ways int DEFAULT 16)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('create_counter');
  CALL cleave.require_argument(octet_length(name) BETWEEN 1 AND 63, 'invalid name for a counter', 'Use 1 to 63 bytes.');
  CALL cleave.require_ways(ways);
  IF EXISTS (SELECT FROM cleave.split_counter c WHERE c.name = create_counter.name) THEN
    PERFORM cleave.fail('duplicate_object', format('counter "%s" already exists', name), 'See cleave.counters.');
  ELSIF (SELECT count(*) FROM cleave.split_counter) >= 10000 THEN
    PERFORM cleave.fail('program_limit_exceeded', 'a cluster can have at most 10000 counters',
      'Keep the counts that are not hot in a table.');
  END IF;
  CALL cleave.declare_counter(name, cleave.next_counter_id(), ways);
END $$;

-- nextval would change the client's lastval().
CREATE OR REPLACE FUNCTION cleave.next_counter_id() RETURNS int
RETURN (SELECT setval('cleave.counter_id', last_value + 1) FROM cleave.counter_id);

CREATE OR REPLACE PROCEDURE cleave.alter_counter(name text, ways int)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('alter_counter');
  CALL cleave.require_ways(ways);
  CALL cleave.declare_counter(name, (cleave.counter_named(name)).id, ways);
END $$;

CREATE OR REPLACE PROCEDURE cleave.drop_counter(name text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('drop_counter');
  CALL cleave.declare_counter(name, (cleave.counter_named(name)).id, NULL);
END $$;
