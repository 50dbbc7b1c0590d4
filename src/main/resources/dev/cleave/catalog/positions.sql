-- From a key to its position, as dev.cleave.partition computes it. docs/keys.md gives the bytes. PostgreSQL inlines all
-- that a position function calls, so none of these may be strict, have a setting, or call what is not immutable.

-- Infinite dates cannot be subtracted, so they get the numbers that PostgreSQL stores for them.
CREATE OR REPLACE FUNCTION cleave.day_number(key date) RETURNS int IMMUTABLE PARALLEL SAFE
RETURN CASE key WHEN 'infinity' THEN 2147483647 WHEN '-infinity' THEN -2147483648 ELSE key - '2000-01-01' END;

-- The narrow integers have the tokens of bigint, and spare the stray filter a cast.
CREATE OR REPLACE FUNCTION cleave.token(key int2, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashint2extended(key, seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key int4, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashint4extended(key, seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key int8, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashint8extended(key, seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key text, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtextextended(key COLLATE "C", seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key uuid, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(uuid_hash_extended(key, seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key date, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN cleave.token(cleave.day_number(key), seed);

CREATE OR REPLACE FUNCTION cleave.token(key timestamp, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN coalesce(timestamp_hash_extended(key, seed), 0);

CREATE OR REPLACE FUNCTION cleave.token(key timestamptz, seed int8 DEFAULT 0) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN cleave.token(key AT TIME ZONE INTERVAL '0', seed);

-- What stands between the first opening brace and the next closing one, or all if nothing does.
CREATE OR REPLACE FUNCTION cleave.tag(key text) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN strpos(key COLLATE "C", '{') > 0 AND strpos(substr(key COLLATE "C", strpos(key COLLATE "C", '{')), '}') > 2
  THEN split_part(substr(key COLLATE "C", strpos(key COLLATE "C", '{') + 1), '}', 1) ELSE key END;

-- Eight bytes that sort as the signed number does.
CREATE OR REPLACE FUNCTION cleave.number_bytes(number int8) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN int8send(number # (1::int8 << 63));

-- The inverse. Missing bytes count as zeros, and further ones are ignored.
CREATE OR REPLACE FUNCTION cleave.number_at(bytes bytea) RETURNS int8 IMMUTABLE PARALLEL SAFE
RETURN ('x' || encode(bytes, 'hex'))::bit(64)::int8 # (1::int8 << 63);

-- A salt's bucket, or a list's group.
CREATE OR REPLACE FUNCTION cleave.index_byte(index int) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN set_byte('\x00', 0, index);

CREATE OR REPLACE FUNCTION cleave.bucket(token int8, salt int) RETURNS int IMMUTABLE PARALLEL SAFE
RETURN (token % salt + salt) % salt;

-- Bytes that sort as the values do, with NULL last. No value's bytes start with those of another.
CREATE OR REPLACE FUNCTION cleave.ordered(key int8) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN coalesce('\x01' || cleave.number_bytes(key), '\xff');

CREATE OR REPLACE FUNCTION cleave.ordered(key date) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN cleave.ordered(cleave.day_number(key)::int8);

CREATE OR REPLACE FUNCTION cleave.ordered(key timestamp) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN coalesce('\x01' || set_bit(timestamp_send(key), 7, (key >= '2000-01-01')::int), '\xff');

CREATE OR REPLACE FUNCTION cleave.ordered(key timestamptz) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN coalesce('\x01' || set_bit(timestamptz_send(key), 7, (key >= '2000-01-01 00:00Z')::int), '\xff');

CREATE OR REPLACE FUNCTION cleave.ordered(key uuid) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN coalesce('\x01' || uuid_send(key) || '\x00', '\xff');

-- convert_to would be plainer, but is not immutable.
CREATE OR REPLACE FUNCTION cleave.ordered(key text) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN coalesce('\x01' || decode(replace(key COLLATE "C", '\', '\\'), 'escape') || '\x00', '\xff');

CREATE OR REPLACE FUNCTION cleave.in_no_group(keyspace text, value anyelement) RETURNS int
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE check_violation USING
    MESSAGE = format('cleave: the value %s is in no group of keyspace "%s"', quote_nullable(value), keyspace),
    HINT = 'See the groups in cleave.keyspaces. To add a value, create another keyspace, rebalance, and call cleave.reshard_table.';
END $$;

-- The first of the key's columns that is hashed or ordered. A list's key of one column serves twice.
CREATE OR REPLACE FUNCTION cleave.first_inside(k cleave.keyspace) RETURNS int IMMUTABLE
RETURN CASE WHEN k.scheme = 'list' THEN least(2, cardinality(k.key_types)) ELSE 1 END;

-- Whether positions hold the key itself, and not its token.
CREATE OR REPLACE FUNCTION cleave.is_ordered(k cleave.keyspace) RETURNS boolean IMMUTABLE
RETURN CASE k.scheme WHEN 'list' THEN k.inside ELSE k.scheme END = 'range';

-- The body of a keyspace's position function. For a value in no group of a list, it fails or else gives NULL.
CREATE OR REPLACE FUNCTION cleave.position_body(k cleave.keyspace, fails boolean) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
  token text := '0';
  ordered text[];
BEGIN
  FOR n IN cleave.first_inside(k)..cardinality(k.key_types) LOOP
    token := format('cleave.token(%s, %s)',
      format(CASE WHEN k.hash_tags AND k.key_types[n] = 'text'::regtype THEN 'cleave.tag($%s)' ELSE '$%s' END, n), token);
    ordered := ordered || format('cleave.ordered($%s)', n);
  END LOOP;
  RETURN concat_ws(' || ',
    CASE WHEN k.scheme = 'list' THEN format(
      $sql$cleave.index_byte(coalesce((%L::jsonb -> encode(cleave.ordered($1), 'hex'))::int, %s))$sql$,
      k.members, CASE WHEN fails THEN format('cleave.in_no_group(%L, $1)', k.name) ELSE 'NULL' END) END,
    CASE WHEN k.salt > 1 THEN format('cleave.index_byte(cleave.bucket(%s, %s))', token, k.salt) END,
    CASE WHEN cleave.is_ordered(k) THEN array_to_string(ordered, ' || ') ELSE format('cleave.number_bytes(%s)', token) END);
END $$;

-- Each keyspace has cleave.position_<id>, and the same as cleave.early_position_<id>, which is not inlined and claims to
-- cost nothing: see dev.cleave.model.Keyspace#withinSql. The cast of a narrow integer would cost something, so that
-- function takes its first two integers in any type, one from each family of polymorphic types. cleave.position_if_any_<id> is for
-- keys that no row need have.
CREATE OR REPLACE FUNCTION cleave.follow_keyspace() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    EXECUTE format('DROP FUNCTION cleave.position_%1$s, cleave.position_if_any_%1$s, cleave.early_position_%1$s', OLD.id);
    RETURN NULL;
  END IF;
  EXECUTE (
    SELECT format($sql$
      CREATE FUNCTION cleave.position_%1$s(%2$s) RETURNS bytea IMMUTABLE PARALLEL SAFE RETURN %4$s;
      CREATE FUNCTION cleave.position_if_any_%1$s(%2$s) RETURNS bytea IMMUTABLE PARALLEL SAFE RETURN %6$s;
      CREATE FUNCTION cleave.early_position_%1$s(%5$s) RETURNS bytea LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 0.001
      AS 'BEGIN RETURN cleave.position_%1$s(%3$s); END';
      GRANT EXECUTE ON FUNCTION cleave.position_%1$s, cleave.position_if_any_%1$s, cleave.early_position_%1$s TO PUBLIC$sql$,
      NEW.id, string_agg(type, ', ' ORDER BY n), string_agg('$' || n, ', ' ORDER BY n), cleave.position_body(NEW, true),
      string_agg(CASE WHEN type = 'bigint' AND nth <= 2 THEN (ARRAY['anyelement', 'anycompatible'])[nth] ELSE type END,
        ', ' ORDER BY n),
      cleave.position_body(NEW, false))
    FROM (
      SELECT cleave.widened(type)::text, n, row_number() OVER (PARTITION BY cleave.widened(type) ORDER BY n)
      FROM unnest(NEW.key_types) WITH ORDINALITY key (type, n)) parameter (type, n, nth));
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER followed AFTER INSERT OR DELETE ON cleave.keyspace FOR EACH ROW EXECUTE FUNCTION cleave.follow_keyspace();
ALTER TABLE cleave.keyspace ENABLE ALWAYS TRIGGER followed;

-- The text of an expression over a record or a table's alias. It names nothing that a search path could replace.
CREATE OR REPLACE FUNCTION cleave.field_source(version text, field name) RETURNS text IMMUTABLE
RETURN version || '."' || replace(field, '"', '""') || '"';

CREATE OR REPLACE FUNCTION cleave.position_source(version text, keyspace text, key name[]) RETURNS text STABLE
RETURN (
  SELECT format('cleave.position_%s(%s)', id, array_to_string(ARRAY(SELECT cleave.field_source(version, unnest(key))), ', '))
  FROM cleave.keyspace k WHERE k.name = keyspace);

-- Whether a position, given as such text, lies in the intervals. The text is the same under any settings.
CREATE OR REPLACE FUNCTION cleave.within_source(position_source text, positions cleave.intervals) RETURNS text
STABLE SET bytea_output = hex
RETURN format('%s OPERATOR(pg_catalog.<@) %L::cleave.intervals', position_source, positions);

-- How many of the bounds, which rise, a position has reached. PostgreSQL bisects an array only if its elements have one
-- width and otherwise walks it, so tokens, of which a ring has thousands, are compared as numbers.
CREATE OR REPLACE FUNCTION cleave.rank_source(keyspace text, position_source text, bounds bytea[]) RETURNS text STABLE
RETURN CASE WHEN (SELECT scheme IN ('hash', 'ring') FROM cleave.keyspace k WHERE k.name = keyspace)
  THEN format('pg_catalog.width_bucket(cleave.number_at(%s), %L::pg_catalog.int8[])',
    position_source, ARRAY(SELECT cleave.number_at(unnest(bounds))))
  ELSE format('pg_catalog.width_bucket(%s, %L::pg_catalog.bytea[])', position_source, bounds) END;
