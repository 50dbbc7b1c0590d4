-- The hashes of the unique values that the mover has brought to this node, each with the last transaction that did.
-- A crash empties it, and also ends the snapshots that it is there for.
CREATE UNLOGGED TABLE cleave.brought_value (
  hash int PRIMARY KEY,
  transaction xid8
);

-- On home: the unique indexes of CREATE INDEX CONCURRENTLY whose entries are being built.
CREATE TABLE cleave.concurrent_index (local_index oid PRIMARY KEY);

-- On home: from cleave.allow_outside_zone. Native partitions follow their root.
CREATE TABLE cleave.zoneless_column (
  relation regclass,
  number int2,
  PRIMARY KEY (relation, number)
);

-- Older formats asked for no leave, and the values of their indexes have left already.
INSERT INTO cleave.zoneless_column
SELECT DISTINCT a.attrelid, a.attnum
FROM cleave.global_index i JOIN cleave.distribution d USING (relation) JOIN cleave.keyspace k ON k.name = d.keyspace
JOIN pg_attribute a ON a.attrelid = ANY (i.relation || ARRAY(SELECT pg_partition_ancestors(i.relation)))
WHERE k.scheme = 'list' AND i.description -> 'inputs' ? a.attname AND (SELECT node FROM cleave.cluster) = 'home';

DROP ROUTINE IF EXISTS cleave.noting_source(int, cleave.distribution);
