-- The call that drops old partitions, and the router's steps up to recording it. The mover's are in move/drops.sql.

CREATE OR REPLACE PROCEDURE cleave.drop_partitions_before(keyspace text, key anycompatible) LANGUAGE plpgsql AS $$
DECLARE
  k cleave.keyspace := cleave.keyspace_named(keyspace);
  bytes bytea;
BEGIN
  IF NOT cleave.is_ordered(k) THEN
    PERFORM cleave.fail('wrong_object_type', format('keyspace "%s" is hashed, so no partition comes before a key', keyspace),
      'Use DELETE, or shard the tables in a range keyspace.');
  ELSIF array_position((cleave.key_values(k.key_types, key))[cleave.first_inside(k):], NULL) IS NOT NULL THEN
    PERFORM cleave.fail('null_value_not_allowed', 'cannot drop the partitions before NULL',
      'NULL sorts last, so all would go. Give the oldest key to keep.');
  END IF;
  bytes := cleave.bound_of(keyspace, key);
  CALL cleave.request_bound('drop_partitions_before', keyspace, bytes, '{}');
END $$;

-- The positions of the whole partitions that end at or before a key, in each bucket of its group.
CREATE OR REPLACE FUNCTION cleave.partitions_before(space text, bytes bytea) RETURNS cleave.intervals STABLE
RETURN (
  SELECT coalesce(range_agg(positions), '{}')
  FROM cleave.in_each_bucket(cleave.keyspace_named(space), bytes)
  JOIN cleave.partition ON keyspace = space AND positions <@ cleave.interval(start, bound));

-- Records a drop as one leg, with a move for each interval that a node owns, and returns their ids.
CREATE OR REPLACE FUNCTION cleave.plan_drop(space text, dropped cleave.intervals) RETURNS bigint[]
BEGIN ATOMIC
  SELECT cleave.forget_old_moves(), cleave.raise_epoch();
  WITH planned AS (
    INSERT INTO cleave.move (keyspace, positions, source, target, state, leg, started_at)
    SELECT space, part, node, node, 'closing', (SELECT nextval('cleave.leg')), now()
    FROM (
      SELECT node, unnest(range_agg(positions)) AS part FROM cleave.partition
      WHERE keyspace = space AND positions <@ dropped GROUP BY node) owned
    ORDER BY part
    RETURNING id)
  SELECT array_agg(id) FROM planned;
END;
