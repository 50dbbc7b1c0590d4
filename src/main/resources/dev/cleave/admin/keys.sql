-- Keys as administrators write them, and positions as they read them. All of it runs with the caller's rights, as a
-- key's cast may be a user's function, and with the caller's DateStyle and TimeZone.

CREATE OR REPLACE FUNCTION cleave.keyspace_named(name text, OUT k cleave.keyspace)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT * INTO k FROM cleave.keyspace known WHERE known.name = keyspace_named.name;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE = format('cleave: keyspace "%s" does not exist', name),
      HINT = 'See cleave.keyspaces, or call cleave.create_keyspace.';
  END IF;
END $$;

-- The values of a key's columns, as text. For one column the key is a value, and for several an array.
CREATE OR REPLACE FUNCTION cleave.key_values(types regtype[], key anycompatible, OUT key_values text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF cardinality(types) = 1 AND pg_typeof(key) <> 'text[]'::regtype THEN
    EXECUTE format('SELECT ARRAY[cleave.printed($1::%s)]', types[1]) INTO key_values USING key;
  ELSIF key::text ~ '^[[:space:]]*[{]' THEN
    key_values := key::text::text[];
  END IF;
  IF array_ndims(key_values) = 1 AND cardinality(key_values) <= cardinality(types) THEN
    RETURN;
  END IF;
  PERFORM cleave.fail('invalid_parameter_value',
    format('%s is not a key of (%s)', quote_nullable(left(key::text, 80)), array_to_string(types, ', ')),
    'Give an array with a value for each column, such as ''{DE,42}''.');
END $$;

-- The bytes that a range key, or its first columns, have behind any group and bucket.
CREATE OR REPLACE FUNCTION cleave.ordered_key(types regtype[], key_values text[], OUT bytes bytea)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE (
    SELECT 'SELECT ' || string_agg(format('cleave.ordered(%L::%s)', value, types[n]), ' || ' ORDER BY n)
    FROM unnest(key_values) WITH ORDINALITY key (value, n)) INTO bytes;
END $$;

-- Two bounds must fit in an entry of cleave.partition's index.
CREATE OR REPLACE PROCEDURE cleave.require_short_bound(bound bytea) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF length(bound) > 1024 THEN
    PERFORM cleave.fail('program_limit_exceeded', format('a bound of %s bytes is over the limit of 1024', length(bound)),
      'Use the start of the key as the bound.');
  END IF;
END $$;

-- Where positions are the keys in order, the first columns of a key do too: they come just before all that extend them.
CREATE OR REPLACE FUNCTION cleave.position_of(keyspace text, key anycompatible, OUT bytes bytea)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(keyspace);
  key_values text[] := cleave.key_values(k.key_types, key);
  given int := cardinality(key_values);
BEGIN
  IF given < cardinality(k.key_types) AND (k.salt > 1 OR NOT cleave.is_ordered(k)) THEN
    PERFORM cleave.fail('invalid_parameter_value',
      format('a key of keyspace "%s" has %s columns, not %s', keyspace, cardinality(k.key_types), given),
      format('Give an array with a value for each of (%s).', array_to_string(k.key_types, ', ')));
  ELSIF given < cleave.first_inside(k) THEN
    PERFORM cleave.fail('invalid_parameter_value', format('a key of keyspace "%s" needs more than the listed column', keyspace),
      format('Give an array with values of (%s). The values of one group share all its partitions.',
        array_to_string(k.key_types, ', ')));
  END IF;
  EXECUTE (
    SELECT format('SELECT cleave.position_%s(%s)', k.id, string_agg(format('%L::%s', value, type), ', ' ORDER BY n))
    FROM unnest(key_values, k.key_types) WITH ORDINALITY part (value, type, n)) INTO bytes;
  -- The missing columns counted as NULL, which takes one byte.
  bytes := substr(bytes, 1, length(bytes) - (cardinality(k.key_types) - given));
END $$;

CREATE OR REPLACE FUNCTION cleave.owner_of(keyspace text, bytes bytea) RETURNS text
STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (SELECT node FROM cleave.partition p WHERE p.keyspace = owner_of.keyspace AND positions @> bytes);

CREATE OR REPLACE FUNCTION cleave.node_of(keyspace text, key anycompatible) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN cleave.owner_of(keyspace, cleave.position_of(keyspace, key));
END $$;

-- The value that is stored as this number: an integer, or days or microseconds since 2000.
CREATE OR REPLACE FUNCTION cleave.number_text(type regtype, number int8) RETURNS text STABLE
RETURN CASE
  WHEN cleave.widened(type) = 'int8'::regtype THEN number::text
  WHEN number = CASE type WHEN 'date'::regtype THEN 2147483647 ELSE 9223372036854775807 END THEN 'infinity'
  WHEN number = CASE type WHEN 'date'::regtype THEN -2147483648 ELSE -9223372036854775808 END THEN '-infinity'
  WHEN type = 'date'::regtype THEN (date '2000-01-01' + number::int)::text
  ELSE (
    SELECT CASE type WHEN 'timestamp'::regtype THEN utc::text ELSE (utc AT TIME ZONE 'UTC')::text END
    FROM (SELECT timestamp '2000-01-01' + number / 86400000000 * interval '1 day'
      + number % 86400000000 * interval '1 microsecond') moment (utc)) END;

-- The inverse of cleave.ordered_key; NULL for bytes that no values have.
CREATE OR REPLACE FUNCTION cleave.values_at(types regtype[], bytes bytea) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  type regtype;
  width int;
  key_values text[];
BEGIN
  FOREACH type IN ARRAY types LOOP
    EXIT WHEN bytes = '';
    width := CASE WHEN get_byte(bytes, 0) = 255 THEN 1 WHEN get_byte(bytes, 0) <> 1 THEN 0
      WHEN type = 'text'::regtype THEN position(cleave.index_byte(0) IN bytes) WHEN type = 'uuid'::regtype THEN 18 ELSE 9 END;
    IF width NOT BETWEEN 1 AND length(bytes) OR width = 18 AND type = 'uuid'::regtype AND get_byte(bytes, 17) <> 0 THEN
      RETURN NULL;
    END IF;
    key_values := key_values || CASE WHEN width = 1 THEN NULL
      WHEN type = 'text'::regtype THEN convert_from(substr(bytes, 2, width - 2), 'UTF8')
      WHEN type = 'uuid'::regtype THEN encode(substr(bytes, 2, 16), 'hex')::uuid::text
      ELSE cleave.number_text(type, cleave.number_at(substr(bytes, 2))) END;
    bytes := substr(bytes, width + 1);
  END LOOP;
  RETURN CASE WHEN bytes = '' THEN key_values END;
EXCEPTION WHEN data_exception THEN
  RETURN NULL;
END $$;

-- The position of the same length just before this one.
CREATE OR REPLACE FUNCTION cleave.position_before(bytes bytea) RETURNS bytea IMMUTABLE
RETURN (
  SELECT set_byte(head, length(head) - 1, get_byte(head, length(head) - 1) - 1)
    || decode(repeat('ff', length(bytes) - length(head)), 'hex')
  FROM rtrim(bytes, '\x00'::bytea) head WHERE head <> '');

-- What follows the group and the bucket.
CREATE OR REPLACE FUNCTION cleave.inner_position(k cleave.keyspace, bytes bytea) RETURNS bytea IMMUTABLE
RETURN substr(bytes, 1 + (k.scheme = 'list')::int + (k.salt > 1)::int);

-- A bound without its group and bucket: a token, a key, or "after" a key. NULL where those start or end.
CREATE OR REPLACE FUNCTION cleave.key_text(k cleave.keyspace, bound bytea) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  bytes bytea := nullif(cleave.inner_position(k, bound), '');
  types regtype[] := k.key_types[cleave.first_inside(k):];
  key_values text[];
  prefix text;
BEGIN
  IF bytes IS NULL OR NOT cleave.is_ordered(k) THEN
    RETURN cleave.number_at(bytes);
  END IF;
  key_values := cleave.values_at(types, bytes);
  IF key_values IS NULL THEN
    prefix := 'after ';
    key_values := cleave.values_at(types, cleave.position_before(bytes));
  END IF;
  RETURN CASE WHEN key_values IS NULL THEN bytes::text
    WHEN cardinality(types) > 1 THEN concat(prefix, key_values) ELSE concat(prefix, coalesce(key_values[1], 'NULL')) END;
END $$;

CREATE OR REPLACE FUNCTION cleave.key_text(keyspace text, bound bytea) RETURNS text STABLE
RETURN cleave.key_text(cleave.keyspace_named(keyspace), bound);

-- The zone of a position's group; NULL outside a list.
CREATE OR REPLACE FUNCTION cleave.zone_at(k cleave.keyspace, bytes bytea) RETURNS text IMMUTABLE
RETURN k.zones[1 + get_byte(bytes || '\x00'::bytea, 0)];

-- An interval as the views show it. All is NULL if the keyspace has been dropped.
CREATE OR REPLACE FUNCTION cleave.describe_interval(k cleave.keyspace, positions cleave.interval)
RETURNS TABLE (zone text, bucket int, lower_bound text, upper_bound text, first_token bigint, last_token bigint) STABLE
BEGIN ATOMIC
  SELECT cleave.zone_at(k, lower(positions)),
    CASE WHEN k.salt > 1 THEN get_byte(lower(positions) || '\x0000'::bytea, (k.scheme = 'list')::int) END,
    cleave.key_text(k, lower(positions)), cleave.key_text(k, upper(positions)),
    CASE WHEN NOT cleave.is_ordered(k) THEN cleave.number_at(cleave.inner_position(k, lower(positions))) END,
    CASE WHEN NOT cleave.is_ordered(k) THEN coalesce(
      nullif(cleave.number_at(cleave.inner_position(k, upper(positions))), -9223372036854775808) - 1,
      9223372036854775807) END;
END;
