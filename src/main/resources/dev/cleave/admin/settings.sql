-- The settings by which Cleave looks after a keyspace, and the record of what it has done.

-- Those of splitting and merging are NULL unless the keyspace has ranges.
CREATE OR REPLACE VIEW cleave.keyspace_settings AS
SELECT k.name AS keyspace,
  CASE WHEN ranged THEN coalesce(split_size, usual_size) END AS split_size,
  CASE WHEN ranged THEN coalesce(split_rate, usual_rate) END AS split_rate,
  CASE WHEN ranged THEN coalesce(merge_size, coalesce(nullif(split_size, 0), usual_size) / 4) END AS merge_size,
  piloted_since, nullif(coalesce(max_rate, usual_pace), 0) AS max_rate
FROM cleave.keyspace k LEFT JOIN cleave.keyspace_setting s ON s.keyspace = k.name,
  LATERAL (VALUES (coalesce(k.inside, k.scheme) = 'range', 512::bigint << 20, 2500, 32 << 20))
    fact (ranged, usual_size, usual_rate, usual_pace);

-- Bytes, or 0 for 'off'.
CREATE OR REPLACE FUNCTION cleave.parse_size(setting text, given text, smallest text, OUT size bigint) STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF lower(given) = 'off' THEN
    size := 0;
    RETURN;
  END IF;
  BEGIN
    size := pg_size_bytes(given);
  EXCEPTION WHEN data_exception THEN
  END;
  CALL cleave.require_argument(size >= pg_size_bytes(smallest), format('invalid %s %L', setting, left(given, 40)),
    format('Give a size of at least %s, such as ''100MB'', or ''off''.', smallest));
END $$;

CREATE OR REPLACE PROCEDURE cleave.alter_keyspace(name text, split_size text DEFAULT NULL, split_rate float8 DEFAULT NULL,
  merge_size text DEFAULT NULL, autopilot boolean DEFAULT NULL, max_rate text DEFAULT NULL)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(name);
  result cleave.keyspace_settings;
BEGIN
  CALL cleave.require_argument(cleave.is_ordered(k) OR num_nonnulls(split_size, split_rate, merge_size) = 0,
    format('keyspace "%s" is hashed, so it has no ranges to split or merge', name), 'It takes autopilot and max_rate.');
  CALL cleave.require_argument(split_rate IS NULL OR split_rate = 0 OR split_rate BETWEEN 1 AND 1e9,
    'split_rate must be from 1 to 1000000000, or 0', 'It is in requests a second. With 0 no range splits for its load.');
  INSERT INTO cleave.keyspace_setting VALUES (name) ON CONFLICT DO NOTHING;
  UPDATE cleave.keyspace_setting s SET
    split_size = coalesce(cleave.parse_size('split_size', alter_keyspace.split_size, '16kB'), s.split_size),
    split_rate = coalesce(alter_keyspace.split_rate, s.split_rate),
    merge_size = coalesce(cleave.parse_size('merge_size', alter_keyspace.merge_size, '1kB'), s.merge_size),
    piloted_since = CASE WHEN autopilot THEN now() WHEN autopilot IS NULL THEN s.piloted_since END,
    max_rate = CASE WHEN alter_keyspace.max_rate IS NULL THEN s.max_rate
      ELSE coalesce(cleave.parse_rate(alter_keyspace.max_rate), 0) END
  WHERE keyspace = name;
  SELECT * INTO result FROM cleave.keyspace_settings WHERE keyspace = name;
  IF result.merge_size > nullif(result.split_size, 0) / 2 THEN
    PERFORM cleave.fail('invalid_parameter_value',
      format('a merge_size of %s is more than half the split_size of %s',
        pg_size_pretty(result.merge_size), pg_size_pretty(result.split_size)),
      'A merged range would soon be split again. Give both in one call.');
  END IF;
END $$;

-- A call has undone a bound or a pin at these positions, so Cleave leaves them alone for a while.
CREATE OR REPLACE PROCEDURE cleave.hold_positions(space text, chosen bytea[])
BEGIN ATOMIC
  DELETE FROM cleave.hold WHERE since < now() - interval '1 hour';
  INSERT INTO cleave.hold (keyspace, position) SELECT space, unnest(chosen);
END;

-- Only the latest are kept.
CREATE OR REPLACE PROCEDURE cleave.record_event(keyspace text, action text, subject text, reason text)
BEGIN ATOMIC
  INSERT INTO cleave.event (keyspace, action, subject, reason) VALUES (keyspace, action, left(subject, 500), left(reason, 1000));
  DELETE FROM cleave.event WHERE id <= (SELECT max(id) FROM cleave.event) - 10000;
END;

CREATE OR REPLACE VIEW cleave.events AS
SELECT happened_at, keyspace, action, subject, reason FROM cleave.event ORDER BY id;
