-- The calls that place one key. They run with the caller's rights, as the key's cast may be a user's function.

-- A position without the NULLs at the end of an ordered key, which take one byte each.
CREATE OR REPLACE FUNCTION cleave.stem(k cleave.keyspace, bytes bytea) RETURNS bytea STABLE
RETURN (
  SELECT substr(bytes, 1, length(bytes) - (count(*) - coalesce(max(n) FILTER (WHERE value IS NOT NULL), 0))::int)
  FROM unnest(CASE WHEN cleave.is_ordered(k)
    THEN cleave.values_at(k.key_types[cleave.first_inside(k):], cleave.inner_position(k, bytes)) END)
    WITH ORDINALITY key (value, n));

CREATE OR REPLACE PROCEDURE cleave.request_for_key(routine text, keyspace text, bytes bytea, node text, wait boolean, max_rate text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.require_router(routine);
  IF routine <> 'release_key' THEN
    CALL cleave.require_node(node);
    -- If Cleave has pinned the key, the pin is now the caller's.
    DELETE FROM cleave.automatic a WHERE (a.keyspace, kind, position) = (request_for_key.keyspace, 'pin', bytes);
  ELSE
    CALL cleave.hold_positions((cleave.keyspace_named(keyspace)).name, ARRAY[bytes]);
  END IF;
  CALL cleave.request_moves(
    jsonb_build_object('key',
      jsonb_build_object('routine', routine, 'keyspace', keyspace, 'position', encode(bytes, 'hex'),
        'stem', encode(cleave.stem(cleave.keyspace_named(keyspace), bytes), 'hex'), 'target', node)),
    wait, max_rate, 1);
END $$;

CREATE OR REPLACE PROCEDURE cleave.move_partition(
  keyspace text, key anycompatible, node text, wait boolean DEFAULT true, max_rate text DEFAULT '32MB')
LANGUAGE plpgsql AS $$
DECLARE
  bytes bytea := cleave.position_of(keyspace, key);
BEGIN
  CALL cleave.request_for_key('move_partition', keyspace, bytes, node, wait, max_rate);
END $$;

CREATE OR REPLACE PROCEDURE cleave.isolate_key(
  keyspace text, key anycompatible, node text, wait boolean DEFAULT true, max_rate text DEFAULT '32MB')
LANGUAGE plpgsql AS $$
DECLARE
  bytes bytea := cleave.position_of(keyspace, key);
BEGIN
  CALL cleave.require_short_bound(bytes);
  CALL cleave.request_for_key('isolate_key', keyspace, bytes, node, wait, max_rate);
END $$;

CREATE OR REPLACE PROCEDURE cleave.release_key(keyspace text, key anycompatible, wait boolean DEFAULT true, max_rate text DEFAULT '32MB')
LANGUAGE plpgsql AS $$
DECLARE
  bytes bytea := cleave.position_of(keyspace, key);
BEGIN
  CALL cleave.request_for_key('release_key', keyspace, bytes, NULL, wait, max_rate);
END $$;

-- The router's step, under the schema lock. No owner changes, so no guard needs to hear of it.
CREATE OR REPLACE PROCEDURE cleave.set_pinned(space text, chosen cleave.intervals, pin boolean)
BEGIN ATOMIC
  DELETE FROM cleave.automatic WHERE keyspace = space AND kind = 'pin' AND chosen @> position;
  WITH old AS (DELETE FROM cleave.partition WHERE keyspace = space AND positions && chosen RETURNING *)
  INSERT INTO cleave.partition
  SELECT space, piece, node, cut AND lower(piece) = lower(positions), side.pinned
  FROM old,
    LATERAL (VALUES (multirange(positions) - chosen, old.pinned), (multirange(positions) * chosen, pin)) side (pieces, pinned),
    unnest(pieces) piece;
  SELECT cleave.join_neighbours(space), cleave.raise_epoch();
END;
