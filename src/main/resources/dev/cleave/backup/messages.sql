-- How undelivered messages leave a cluster in a dump, and enter another. See dev.cleave.admin.Backups.

-- The next megabyte of this node's messages as packed JSON, or NULL when the transaction has had them all.
CREATE OR REPLACE FUNCTION cleave.message_page() RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  previous uuid := coalesce(nullif(current_setting('cleave.last_dumped', true), ''), repeat('0', 32));
  m cleave.message;
  sender name;
  entry text;
  entries text[];
  size int := 0;
BEGIN
  FOR m IN SELECT * FROM cleave.message WHERE id > previous ORDER BY id LIMIT 5000 LOOP
    sender := (SELECT rolname FROM pg_roles WHERE oid = m.role);
    IF NOT (pg_has_role(session_user, 'pg_read_all_data', 'USAGE') OR cleave.may_act_as(m.role)) THEN
      PERFORM cleave.fail('insufficient_privilege', format('permission denied for the messages of role %s', m.role),
        'Use a superuser, or a member of pg_read_all_data.');
    END IF;
    entry := json_build_object('generation', m.generation, 'number', m.number, 'role', sender, 'search_path', m.search_path,
      'call', format('SELECT %I.%I(%s)', (m.errand).schema, (m.errand).function, (
        SELECT string_agg(quote_nullable(argument), ', ')
        FROM unnest(CASE WHEN (m.errand).takes_key THEN (m.errand).key END || m.payload::text) argument)),
      'error', m.error, 'message', to_jsonb(m) || jsonb_build_object('role', sender, 'payload', m.payload::text));
    entries := entries || entry;
    size := size + octet_length(entry);
    EXIT WHEN size > 1024 * 1024;
  END LOOP;
  IF FOUND THEN
    PERFORM set_config('cleave.last_dumped', m.id::text, true);
  END IF;
  RETURN cleave.pack('[' || array_to_string(entries, E',\n') || ']');
END $$;

-- Each call in a transaction gives another page from some node, and then NULL.
CREATE OR REPLACE FUNCTION cleave.dump_messages() RETURNS text
RETURN cleave.unpack(nullif(current_setting('cleave.gathered_messages'), ''));

-- Keyspaces have other ids in another cluster. One that had been dropped stays unknown.
CREATE OR REPLACE FUNCTION cleave.renumbered(INOUT errand cleave.errand) STRICT LANGUAGE plpgsql STABLE AS $$
BEGIN
  errand.keyspace_id := coalesce((SELECT id FROM cleave.keyspace WHERE name = errand.keyspace), -1);
END $$;

-- On home. The place gives the order among all that are resumed. A message of a dropped role stays without a sender.
CREATE OR REPLACE FUNCTION cleave.resume_message(dumped jsonb, place bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  m cleave.message := jsonb_populate_record(NULL::cleave.message, dumped - 'role');
BEGIN
  m.role := coalesce(quote_ident(dumped ->> 'role'), '-');
  IF m.role <> 0 AND NOT cleave.may_act_as(m.role) THEN
    PERFORM cleave.fail('insufficient_privilege', format('permission denied to send as role %s', m.role),
      'Use a superuser, or a member of that role.');
  END IF;
  m.payload := dumped ->> 'payload';
  m.errand := cleave.renumbered(m.errand);
  m.on_failure := cleave.renumbered(m.on_failure);
  m.queue := cleave.queue_of(m.errand);
  m.generation := 0;
  m.number := pg_lsn '0/0' + place;
  INSERT INTO cleave.message SELECT m.*;
END $$;

-- On each node: what it sends from now on waits for the resumed messages.
CREATE OR REPLACE PROCEDURE cleave.follow_resumed() LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.follow_generation(0);
END $$;
