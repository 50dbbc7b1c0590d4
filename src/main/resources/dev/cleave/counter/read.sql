-- How a client reads a counter. See dev.cleave.plan.reach.Counters for the router's part.

-- This node's sum of each counter that the client may read. Home also names the nodes without which no sum is whole.
CREATE OR REPLACE VIEW cleave.counter_shares WITH (security_barrier) AS
SELECT here.node, c.name, c.ways, (SELECT coalesce(sum(amount), 0) FROM cleave.counter_way WHERE counter = c.id) AS amount,
  CASE here.node WHEN 'home' THEN ARRAY(SELECT name FROM cleave.counting_node) END AS needed
FROM cleave.split_counter c, (SELECT node FROM cleave.cluster LIMIT 1) here
WHERE cleave.may_count(current_user, c.name, 'SELECT');

CREATE OR REPLACE FUNCTION cleave.whole_sum(amount numeric, nodes text[], needed text[]) RETURNS numeric
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF nodes COLLATE "C" @> needed THEN
    RETURN amount;
  ELSIF cardinality(nodes) = 1 THEN
    PERFORM cleave.refuse('a counter lies on several nodes, and cannot be read here',
      'Call cleave.counter_value in a query that you send to a router, not in a function, a trigger, a view or a CALL.');
  END IF;
  PERFORM cleave.fail('serialization_failure', 'a node that held a part of a counter has left since the snapshot',
    'Repeat the transaction.');
END $$;

CREATE OR REPLACE VIEW cleave.counters AS
SELECT name, max(ways) AS ways, cleave.whole_sum(sum(amount), array_agg(node), max(needed)) AS value
FROM cleave.counter_shares GROUP BY name ORDER BY name;

-- What a router makes of a call: the first argument has the sums over all nodes, by name.
CREATE OR REPLACE FUNCTION cleave.counter_value(sums jsonb, name text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF name IS NOT NULL AND sums ? name IS NOT TRUE THEN
    PERFORM cleave.deny_counter((cleave.counter_named(name)).name, 'SELECT');
  END IF;
  RETURN sums ->> name;
END $$;

-- The call as it is written, which is right only while home has all the ways.
CREATE OR REPLACE FUNCTION cleave.counter_value(name text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN cleave.counter_value(
    (SELECT jsonb_object_agg(c.name, value) FROM cleave.counters c WHERE c.name = counter_value.name), name);
END $$;
