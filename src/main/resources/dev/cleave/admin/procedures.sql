-- What administrators call. Each procedure does its part on home, and leaves a request for the router in a setting.

CREATE PROCEDURE cleave.require_admin() LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT pg_has_role('cleave_admin', 'USAGE') THEN
    PERFORM cleave.fail('insufficient_privilege', 'permission denied to administer the cluster',
      'Only superusers and members of the role cleave_admin may.');
  END IF;
END $$;

CREATE PROCEDURE cleave.require_router(routine text) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT routine = ANY (string_to_array(coalesce(current_setting('cleave.routines', true), ''), ',')) THEN
    PERFORM cleave.refuse(format('cleave.%s works only through a router', routine),
      'Connect to a router, and call it in a statement of its own.');
  END IF;
END $$;

-- Locks keep later writers out, but only a fresh snapshot shows what the earlier ones did.
CREATE PROCEDURE cleave.require_read_committed(what text) LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    PERFORM cleave.refuse(format('%s needs READ COMMITTED isolation', what),
      'Use BEGIN ISOLATION LEVEL READ COMMITTED, or SET default_transaction_isolation = ''read committed''.');
  END IF;
END $$;

CREATE PROCEDURE cleave.require_name(kind text, name text) LANGUAGE plpgsql AS $$
BEGIN
  IF name ~ '^[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}$' IS NOT TRUE THEN
    PERFORM cleave.fail('invalid_parameter_value', format('invalid name for a %s', kind),
      'Use up to 63 ASCII letters, digits, underscores, dots and hyphens.');
  END IF;
END $$;

CREATE PROCEDURE cleave.request(item jsonb) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('cleave.requests',
    (coalesce(nullif(current_setting('cleave.requests', true), ''), '[]')::jsonb || item)::text, true);
END $$;

-- Declarations take turns, so that each sends the other nodes facts that are whole.
CREATE PROCEDURE cleave.begin_declaration(routine text) LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.require_router(routine);
  LOCK cleave.keyspace IN SHARE ROW EXCLUSIVE MODE;
END $$;

CREATE PROCEDURE cleave.add_node(name text, url text, weight float8 DEFAULT 1, zone text DEFAULT NULL)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.require_router('add_node');
  CALL cleave.require_name('node', name);
  CALL cleave.require_read_committed('add_node');
  IF url IS NULL THEN
    PERFORM cleave.fail('invalid_parameter_value', 'a node needs a URL',
      'Write postgresql://user:password@host:port/database.');
  ELSIF weight BETWEEN 0 AND 1e6 IS NOT TRUE THEN
    PERFORM cleave.fail('invalid_parameter_value', 'a weight must be from 0 to 1000000', 'Home has the weight 1.');
  END IF;
  CALL cleave.lock_schema();
  IF EXISTS (SELECT FROM cleave.node n WHERE n.name = add_node.name) THEN
    PERFORM cleave.fail('duplicate_object', format('node "%s" already exists', name), 'See cleave.nodes.');
  END IF;
  CALL cleave.request(jsonb_build_object('kind', 'add_node', 'name', name, 'url', url, 'weight', weight, 'zone', zone));
END $$;

CREATE PROCEDURE cleave.new_keyspace(name text, key_type regtype)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO cleave.keyspace VALUES (name, ARRAY[key_type], 'hash');
  INSERT INTO cleave.partition VALUES (name, '{}', '{}', 'home');
  CALL cleave.request('{"kind": "declare"}');
END $$;

CREATE PROCEDURE cleave.require_key_type(type regtype) LANGUAGE plpgsql AS $$
BEGIN
  IF cleave.hashed_as(type) IS NULL THEN
    PERFORM cleave.refuse(format('a key cannot have the type %s', type),
      'Use smallint, integer, bigint, text, varchar, uuid, date, timestamp, timestamptz, or a domain over one.');
  END IF;
END $$;

CREATE PROCEDURE cleave.create_hash_keyspace(name text, key_type regtype)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  base regtype := cleave.base_type(key_type);
BEGIN
  CALL cleave.begin_declaration('create_keyspace');
  CALL cleave.require_name('keyspace', name);
  CALL cleave.require_key_type(key_type);
  IF EXISTS (SELECT FROM cleave.keyspace k WHERE k.name = create_hash_keyspace.name) THEN
    PERFORM cleave.fail('duplicate_object', format('keyspace "%s" already exists', name), 'See cleave.keyspaces.');
  END IF;
  CALL cleave.new_keyspace(name, CASE WHEN base = 'varchar'::regtype THEN 'text'::regtype ELSE base END);
END $$;

-- It runs with the caller's rights and search path, by which the name of a domain is resolved.
CREATE PROCEDURE cleave.create_keyspace(name text, key_type text, scheme text DEFAULT 'hash',
  hash_tags boolean DEFAULT false, vnodes int DEFAULT NULL, bounds text[] DEFAULT NULL, salt int DEFAULT NULL,
  groups jsonb DEFAULT NULL, inside text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
  IF scheme IN ('ring', 'range', 'list') THEN
    PERFORM cleave.refuse(format('the scheme "%s" is not supported', scheme), 'Use the scheme "hash".');
  ELSIF scheme IS DISTINCT FROM 'hash' THEN
    PERFORM cleave.fail('invalid_parameter_value', format('there is no scheme "%s"', scheme), 'Use the scheme "hash".');
  ELSIF num_nonnulls(vnodes, bounds, salt, groups, inside) > 0 THEN
    PERFORM cleave.fail('invalid_parameter_value', 'the scheme "hash" takes no vnodes, bounds, salt, groups or inside',
      'Leave them out.');
  ELSIF hash_tags THEN
    PERFORM cleave.refuse('hash tags are not supported', 'Keep the tag in a column of its own, and shard by that.');
  ELSIF key_type IS NULL THEN
    PERFORM cleave.fail('invalid_parameter_value', 'a keyspace needs the type of its key',
      'Give one, such as ''bigint''.');
  ELSIF key_type ~ '^[^("]*,' THEN
    PERFORM cleave.refuse('keys of several columns are not supported', 'Shard by one column.');
  END IF;
  CALL cleave.create_hash_keyspace(name, key_type::regtype);
END $$;

CREATE FUNCTION cleave.key_type_of(keyspace text, OUT type regtype)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT key_types[1] INTO type FROM cleave.keyspace k WHERE k.name = key_type_of.keyspace;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE = format('cleave: keyspace "%s" does not exist', keyspace),
      HINT = 'See cleave.keyspaces, or call cleave.create_keyspace.';
  END IF;
END $$;

CREATE PROCEDURE cleave.drop_keyspace(name text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  member regclass;
BEGIN
  CALL cleave.begin_declaration('drop_keyspace');
  CALL cleave.follow_tables();
  PERFORM cleave.key_type_of(name);
  SELECT relation INTO member FROM cleave.distribution WHERE keyspace = name ORDER BY relation;
  IF FOUND THEN
    PERFORM cleave.fail('dependent_objects_still_exist', format('keyspace "%s" holds table %s', name, member),
      'Drop or unshard its tables first.');
  END IF;
  DELETE FROM cleave.keyspace k WHERE k.name = drop_keyspace.name;
  CALL cleave.request('{"kind": "declare"}');
END $$;
