-- How a client records a message.

-- The key is a value or, for several columns, an array. Only built-in types read it, so no user's code runs here.
CREATE OR REPLACE FUNCTION cleave.errand_of(sender regrole, keyspace text, key text, function oid, OUT errand cleave.errand)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(keyspace);
  p pg_proc := (SELECT pg_proc FROM pg_proc WHERE oid = function);
  width int := cardinality(k.key_types);
  parts text[] := ARRAY[key];
  types regtype[];
  casts text[];
BEGIN
  FOR n IN 1..width LOOP
    types[n] := k.key_types[n];
    IF types[n]::oid >= 16384 OR types[n] = ANY ('{int2,int4,varchar}'::regtype[]) THEN
      types[n] := cleave.widened(types[n]);
    END IF;
    casts[n] := format('$1[%s]::%s', n, types[n]);
  END LOOP;
  IF width > 1 THEN
    parts := CASE WHEN key ~ '^[[:space:]]*[{]' THEN key::text[] END;
  END IF;
  IF key IS NULL OR octet_length(key) > 8192 OR array_dims(parts) IS DISTINCT FROM format('[1:%s]', width) THEN
    PERFORM cleave.fail('invalid_parameter_value',
      format('%s is not a key of keyspace "%s"', quote_nullable(left(key, 80)), keyspace),
      format('Give %s (%s), of up to 8 kB.', CASE width WHEN 1 THEN 'a value of' ELSE 'an array with a value for each of' END,
        array_to_string(k.key_types, ', ')));
  END IF;

  errand.schema := (SELECT nspname FROM pg_namespace WHERE oid = p.pronamespace);
  errand.takes_key := p.pronargs > 1;
  IF (p.oid >= 16384 AND p.prokind = 'f' AND NOT p.proretset AND errand.schema !~ '^(cleave$|pg_temp_)'
    AND p.pronargs IN (1, width + 1) AND p.proargtypes[p.pronargs - 1] IN ('jsonb'::regtype, 'json'::regtype)
    AND NOT EXISTS (
      SELECT FROM generate_series(1, p.pronargs - 1) n
      WHERE CASE WHEN p.proargtypes[n - 1] <> types[n] THEN cleave.widened(p.proargtypes[n - 1]) IS DISTINCT FROM types[n] END)
  ) IS NOT TRUE THEN
    PERFORM cleave.fail('wrong_object_type', format('%s cannot receive a message', coalesce(function::regprocedure::text, 'NULL')),
      format('Name a lasting function of yours that takes (jsonb) or (%s, jsonb), and returns no set.',
        array_to_string(k.key_types, ', ')));
  ELSIF NOT has_function_privilege(sender, function, 'EXECUTE') THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied for function ' || p.proname;
  END IF;

  EXECUTE format('SELECT ARRAY[cleave.printed(%s)], cleave.position_%s(%s)',
    array_to_string(casts, '), cleave.printed('), k.id, array_to_string(casts, ', '))
  INTO errand.key, errand.position USING parts;
  errand.keyspace := k.name;
  errand.keyspace_id := k.id;
  errand.function := p.proname;
END $$;

CREATE OR REPLACE FUNCTION cleave.queue_of(errand cleave.errand) RETURNS bytea STABLE
RETURN sha256(convert_to(format('%s %s', (errand).keyspace_id, (errand).key), 'UTF8'));

-- The number is a place in the log, which rises as a sequence does but leaves the client's lastval() alone.
CREATE OR REPLACE FUNCTION cleave.record_message() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  sender regrole := quote_ident(NEW.sender);
  errand cleave.errand := cleave.errand_of(sender, NEW.keyspace, NEW.key, NEW.function);
  on_failure cleave.errand;
  size int := octet_length(NEW.payload::text) + octet_length(NEW.search_path);
BEGIN
  IF size > 256 * 1024 THEN
    PERFORM cleave.fail('program_limit_exceeded', format('a message of %s bytes is over the limit of 256 kB', size),
      'Keep the data in a table, and send its key.');
  ELSIF NEW.attempts BETWEEN 1 AND 10000 IS NOT TRUE THEN
    PERFORM cleave.fail('invalid_parameter_value', 'attempts must be from 1 to 10000', 'The default is 8.');
  ELSIF (NEW.on_failure IS NULL) <> (NEW.failure_key IS NULL) THEN
    PERFORM cleave.fail('invalid_parameter_value', 'on_failure and on_failure_key go together',
      'Give the key whose rows the compensating function needs, as in on_failure => ''refund'', on_failure_key => 42.');
  ELSIF NEW.on_failure IS NOT NULL THEN
    on_failure := cleave.errand_of(sender, NEW.failure_keyspace, NEW.failure_key, NEW.on_failure);
  END IF;
  INSERT INTO cleave.message (id, role, queue, generation, number, errand, on_failure, payload, search_path, sent_at, max_attempts)
  VALUES (NEW.id, sender, cleave.queue_of(errand), cleave.generation(), pg_current_wal_insert_lsn(), errand, on_failure,
    NEW.payload, regexp_replace(left(NEW.search_path, 8192), '^cleave_notify, pg_catalog(, )?', ''), clock_timestamp(), NEW.attempts);
  RETURN NULL;
END $$;

-- A function with its definer's rights cannot tell who called it, but a trigger's condition can.
CREATE OR REPLACE TRIGGER recorded BEFORE INSERT ON cleave.sending
FOR EACH ROW WHEN (NEW.sender = current_user) EXECUTE FUNCTION cleave.record_message();
ALTER TABLE cleave.sending ENABLE ALWAYS TRIGGER recorded;

-- It runs with the caller's rights and search path. The key is read as it prints, and so may be of any type.
CREATE OR REPLACE FUNCTION cleave.send(
  keyspace text, key anycompatible, function text, payload jsonb, on_failure text DEFAULT NULL,
  on_failure_key anycompatible DEFAULT NULL, on_failure_keyspace text DEFAULT NULL, attempts int DEFAULT 8)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  id pg_catalog.uuid := pg_catalog.gen_random_uuid();
BEGIN
  INSERT INTO cleave.sending VALUES (current_user, id, pg_catalog.current_setting('search_path'), payload, attempts,
    keyspace, cleave.printed(key), function::pg_catalog.regproc,
    coalesce(on_failure_keyspace, keyspace), cleave.printed(on_failure_key), on_failure::pg_catalog.regproc);
  RETURN pg_catalog.concat(cleave.this_node(), ':', id);
END $$;
