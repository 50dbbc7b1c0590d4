-- Split counters: see docs/counters.md.

-- On every node. An id is never used again.
CREATE TABLE cleave.split_counter (
  name text COLLATE "C" PRIMARY KEY,
  id int NOT NULL UNIQUE,
  ways int NOT NULL
);
CREATE SEQUENCE cleave.counter_id AS int MINVALUE 0;

-- What has been added on this node. A counter's value is the sum over all its ways on all nodes.
CREATE TABLE cleave.counter_way (
  counter int,
  way uuid DEFAULT gen_random_uuid(),
  amount numeric NOT NULL,
  PRIMARY KEY (counter, way)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- The way in for cleave.counter_add. It stays empty, as its trigger turns a row into an add.
CREATE TABLE cleave.adding (
  adder name, counter text, amount bigint,
  CONSTRAINT "the adder is the current user" CHECK (false)
);

-- Only on home. The other nodes that may hold ways: each that has owned a partition since it last handed them to home.
CREATE TABLE cleave.counting_node (name text COLLATE "C" PRIMARY KEY);
INSERT INTO cleave.counting_node SELECT name FROM cleave.node WHERE name <> 'home' AND name IN (SELECT node FROM cleave.partition);
