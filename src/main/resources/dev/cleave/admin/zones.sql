-- What keeps the groups of a list in their zones when a node or a table changes.

-- The change is named as in "node n2 cannot be drained".
CREATE OR REPLACE PROCEDURE cleave.require_another_in_zone(name text, change text) LANGUAGE plpgsql AS $$
DECLARE
  needed record;
BEGIN
  SELECT n.zone, k.name AS keyspace INTO needed FROM cleave.node n JOIN cleave.keyspace k ON n.zone = ANY (k.zones)
  WHERE n.name = require_another_in_zone.name AND n.weight > 0
    AND NOT EXISTS (SELECT FROM cleave.node other WHERE other.zone = n.zone AND other.name <> n.name AND other.weight > 0)
  ORDER BY k.name;
  IF FOUND THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state',
      format('node "%s" cannot %s: it is the last node of zone "%s", which keyspace "%s" needs',
        name, change, needed.zone, needed.keyspace),
      'First add another node to the zone, with a weight above 0.');
  END IF;
END $$;

-- The schema lock keeps moves to the node from being planned meanwhile. A keyspace that has never left home lies there
-- whatever home's zone is.
CREATE OR REPLACE PROCEDURE cleave.require_free_to_leave_zone(name text) LANGUAGE plpgsql AS $$
DECLARE
  held record;
BEGIN
  CALL cleave.require_read_committed('changing a node''s zone');
  CALL cleave.lock_schema();
  CALL cleave.require_another_in_zone(name, 'change its zone');
  SELECT n.zone, p.keyspace, p.verb INTO held
  FROM (
    SELECT keyspace, positions, node, 'holds' FROM cleave.partition
    UNION ALL SELECT keyspace, positions, target, 'is receiving' FROM cleave.open_move WHERE state <> 'cleaning'
  ) p (keyspace, positions, node, verb)
  JOIN cleave.node n ON n.name = p.node JOIN cleave.keyspace k ON k.name = p.keyspace JOIN cleave.share s USING (keyspace)
  WHERE n.name = require_free_to_leave_zone.name AND s.spread AND n.zone = cleave.zone_at(k, lower(p.positions))
  ORDER BY p.keyspace, p.verb;
  IF FOUND THEN
    PERFORM cleave.fail('object_in_use',
      format('node "%s" cannot change its zone: it %s partitions of keyspace "%s" that must stay in zone "%s"',
        name, held.verb, held.keyspace, held.zone),
      'Call cleave.drain_node first. Then give the node its new zone and a weight.');
  END IF;
END $$;

-- A reshape takes rows to the present owners of their new partitions, and a new list lies on home whatever its zone.
CREATE OR REPLACE PROCEDURE cleave.require_zones_kept(old cleave.shape, new cleave.shape) LANGUAGE plpgsql AS $$
DECLARE
  astray record;
BEGIN
  SELECT p.node, wanted AS zone INTO astray
  FROM cleave.keyspace k JOIN cleave.partition p ON p.keyspace = k.name JOIN cleave.node n ON n.name = p.node,
    cleave.zone_at(k, lower(p.positions)) wanted
  WHERE k.name = new.keyspace AND k.scheme = 'list' AND n.zone IS DISTINCT FROM wanted
    AND EXISTS (SELECT FROM cleave.keyspace WHERE name = old.keyspace AND scheme = 'list')
    AND NOT cleave.lies_on_home(old.kind, old.keyspace)
  ORDER BY p.positions;
  IF FOUND THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state',
      format('rows of table %s would leave their zone, as keyspace "%s" has partitions of zone "%s" on node "%s"',
        new.relation, new.keyspace, astray.zone, astray.node),
      'Call cleave.rebalance first, which takes each group to its zone.');
  END IF;
END $$;
