-- What dev.cleave.admin.Pilot reads, and the steps by which it acts. All of it runs on home, but for cleave.bulk.

-- For each keyspace that has requests, the parts of a dev.cleave.balance.Demand. A scan that enters a range in its
-- middle is bounded, and goes where that part goes. Any other comes to its node whatever is moved.
-- Only a position whose last byte is 255 can end in NULL, and so have a stem of its own.
CREATE OR REPLACE FUNCTION cleave.demand() RETURNS text STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
RETURN cleave.pack(to_json(ARRAY(
  SELECT json_build_object('keyspace', keyspace, 'points', json_agg(
    json_build_object('position', encode(at, 'hex'), 'rate', reads + writes,
      'stem', CASE WHEN substr(at, length(at)) = '\xff' THEN encode(cleave.stem(k, at), 'hex') END,
      'follows', keyed OR cleave.is_ordered(k) AND (keyspace, l.position) NOT IN (SELECT keyspace, lower(positions) FROM cleave.partition))))
  FROM cleave.load_point l JOIN cleave.keyspace k ON k.name = keyspace, substr(l.position, 1, 1024) at GROUP BY keyspace))::text);

-- The keyspaces that Cleave looks after, with what a dev.cleave.balance.pilot.Charge needs besides the map and the load.
-- A move that was cancelled or has failed counts for all of its keyspace, as another would be no more welcome.
CREATE OR REPLACE VIEW cleave.charge AS
SELECT keyspace, jsonb_build_object(
  'settings', jsonb_build_object('splitSize', coalesce(split_size, 0), 'splitRate', coalesce(split_rate, 0),
    'mergeSize', coalesce(merge_size, 0), 'autopilot', piloted_since IS NOT NULL, 'maxRate', max_rate),
  'bounds', (
    SELECT coalesce(jsonb_object_agg(encode(position, 'hex'), upper(kind)), '{}')
    FROM cleave.automatic a WHERE a.keyspace = s.keyspace AND kind <> 'pin'),
  'pins', ARRAY(SELECT encode(position, 'hex') FROM cleave.automatic a WHERE a.keyspace = s.keyspace AND kind = 'pin' ORDER BY 1),
  'held', ARRAY(
    SELECT DISTINCT encode(position, 'hex') FROM cleave.hold h WHERE h.keyspace = s.keyspace AND since > lately ORDER BY 1),
  'moved', ARRAY(
    SELECT cleave.interval_json(unnest(range_agg(CASE WHEN state IN ('cancelled', 'failed') THEN '["",)' ELSE positions END)))
    FROM cleave.move m
    WHERE m.keyspace = s.keyspace AND planned_at > piloted_since AND coalesce(moved_at, ended_at) > lately)) AS facts
FROM cleave.keyspace_settings s, LATERAL (SELECT now() - interval '15 minutes') span (lately)
WHERE (piloted_since IS NOT NULL OR split_size IS NOT NULL) AND keyspace IN (SELECT keyspace FROM cleave.distribution);

-- All that one look needs of home; NULL if there is nothing to look after. It is asked all the time, so it keeps its plans.
CREATE OR REPLACE FUNCTION cleave.look() RETURNS text STABLE LANGUAGE plpgsql AS $$
DECLARE
  charges json[] := ARRAY(SELECT json_build_object('name', keyspace, 'version', md5(facts::text), 'facts', facts) FROM cleave.charge);
  loaded boolean := EXISTS (SELECT FROM cleave.heat);
  hot json[] := '{}';
BEGIN
  IF cardinality(charges) = 0 THEN
    RETURN NULL;
  ELSIF loaded THEN
    hot := ARRAY(
      SELECT json_build_object('keyspace', keyspace, 'key',
        json_build_object('position', encode(position, 'hex'), 'rate', requests, 'rising', remedy = 'salt'))
      FROM cleave.hot_key WHERE remedy <> 'cached');
  END IF;
  RETURN cleave.pack(json_build_object(
    'epoch', (SELECT epoch FROM cleave.cluster),
    'busy', EXISTS (SELECT FROM cleave.open_move WHERE state <> 'cleaning') OR EXISTS (SELECT FROM cleave.pending_shape),
    'loaded', loaded,
    'nodes', ARRAY(SELECT json_build_object('name', name, 'weight', weight, 'zone', zone) FROM cleave.node ORDER BY ordinal),
    'charges', charges,
    'hotKeys', hot)::text);
END $$;

-- On any node: figures that tell, without reading a row, how much a keyspace may have changed. See dev.cleave.admin.Gauge.
CREATE OR REPLACE FUNCTION cleave.bulk(space text, OUT bytes bigint, OUT rows bigint, OUT turnover bigint, OUT stamp bigint)
LANGUAGE plpgsql AS $$
BEGIN
  SELECT coalesce(sum(pg_table_size(relation)), 0),
    coalesce(sum(pg_stat_get_live_tuples(relation) + pg_stat_get_dead_tuples(relation)), 0),
    coalesce(sum(pg_stat_get_tuples_inserted(relation) + pg_stat_get_tuples_deleted(relation)), 0),
    coalesce(sum(pg_stat_get_tuples_updated(relation) + pg_relation_filenode(relation)::bigint), 0)
  INTO bytes, rows, turnover, stamp
  FROM cleave.distribution WHERE keyspace = space;
END $$;

-- The steps. They need the schema lock, and begin with this one.
CREATE OR REPLACE PROCEDURE cleave.require_charge(space text, version text)
BEGIN ATOMIC
  SELECT cleave.fail('serialization_failure', format('keyspace "%s" has changed since it was looked at', space), 'Look again.')
  WHERE version IS DISTINCT FROM (SELECT md5(facts::text) FROM cleave.charge WHERE keyspace = space);
END;

CREATE OR REPLACE FUNCTION cleave.bound_name(k cleave.keyspace, bound bytea) RETURNS text STABLE
RETURN concat('bound ', cleave.key_text(k, bound), ' in zone ' || cleave.zone_at(k, bound));

-- Of a hashed key that is no longer hot, only the token is known.
CREATE OR REPLACE FUNCTION cleave.key_name(k cleave.keyspace, bytes bytea) RETURNS text STABLE
RETURN coalesce(
  (SELECT 'key ' || min(key) FROM cleave.hot_key WHERE keyspace = k.name AND position = bytes),
  concat(CASE WHEN cleave.is_ordered(k) THEN 'key ' ELSE 'the key of token ' END, cleave.key_text(k, bytes),
    ' in zone ' || cleave.zone_at(k, bytes)));

-- A bound that some bucket has already stays whose it is.
CREATE OR REPLACE PROCEDURE cleave.split_unasked(space text, bytes bytea, cause text, reason text) LANGUAGE plpgsql AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(space);
  place bytea;
BEGIN
  FOR place IN
    SELECT bound FROM cleave.in_each_bucket(k, bytes)
    EXCEPT SELECT lower(positions) FROM cleave.partition WHERE keyspace = space AND cut
  LOOP
    CALL cleave.set_cut(space, place, true);
    INSERT INTO cleave.automatic VALUES (space, cause, place);
  END LOOP;
  PERFORM cleave.raise_epoch();
  CALL cleave.record_event(space, 'split', cleave.bound_name(k, bytes), reason);
END $$;

CREATE OR REPLACE PROCEDURE cleave.merge_unasked(space text, bounds bytea[], reason text) LANGUAGE plpgsql AS $$
BEGIN
  IF cleave.remove_bounds(space, bounds) THEN
    CALL cleave.record_event(space, 'merge', cleave.bound_name(cleave.keyspace_named(space), bounds[1]), reason);
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.isolate_unasked(space text, key cleave.intervals, node text, reason text) LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.record_event(space, 'isolate', cleave.key_name(cleave.keyspace_named(space), lower(key)) || ' on ' || node, reason);
  CALL cleave.set_pinned(space, key, true);
  INSERT INTO cleave.automatic VALUES (space, 'pin', lower(key));
END $$;

CREATE OR REPLACE PROCEDURE cleave.release_unasked(space text, key cleave.intervals, reason text) LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.record_event(space, 'release', cleave.key_name(cleave.keyspace_named(space), lower(key)), reason);
  CALL cleave.set_pinned(space, key, false);
END $$;

-- Comes before the moves are recorded.
CREATE OR REPLACE PROCEDURE cleave.explain_moves(space text, subject text, reason text) LANGUAGE plpgsql AS $$
DECLARE
  strangers text := (SELECT cleave.strangers() FROM cleave.share WHERE keyspace = space AND NOT spread);
BEGIN
  CALL cleave.record_event(space, 'move', subject,
    concat(reason, '. These programs are connected to home directly, and will see only the rows that stay there: ' || strangers));
END $$;

-- Says a thing once for as long as cleave.events remembers it. The trouble is a dev.cleave.balance.pilot.Action.Trouble.
CREATE OR REPLACE PROCEDURE cleave.advise_once(space text, bytes bytea, trouble text, problem text) LANGUAGE plpgsql AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(space);
  named text := left(CASE trouble WHEN 'RISING' THEN 'the newest range' ELSE lower(trouble) || ' ' || cleave.key_name(k, bytes) END, 500);
  advice text := CASE trouble
    WHEN 'LARGE' THEN 'To give it a node, isolate it. To spread it, add a column to the key with cleave.reshard_table.'
    ELSE (
      SELECT min(advice) FROM cleave.hot_keys shown JOIN cleave.hot_key h USING (keyspace, remedy)
      WHERE keyspace = space AND shown.key IS NOT DISTINCT FROM h.key
        AND CASE trouble WHEN 'RISING' THEN remedy = 'salt' ELSE position = bytes END) END;
BEGIN
  IF NOT EXISTS (SELECT FROM cleave.event WHERE (keyspace, action, subject) = (space, 'advise', named)) THEN
    CALL cleave.record_event(space, 'advise', named, concat_ws('. ', problem, advice));
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE cleave.record_failure(space text, attempt text, error text) LANGUAGE plpgsql AS $$
BEGIN
  IF (SELECT reason FROM cleave.event WHERE keyspace = space ORDER BY id DESC LIMIT 1) IS DISTINCT FROM left(error, 1000) THEN
    CALL cleave.record_event(space, 'fail', attempt, error);
  END IF;
END $$;
