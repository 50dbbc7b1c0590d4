-- The router that does a duty on this node for now. See dev.cleave.relay.
CREATE UNLOGGED TABLE cleave.relay (
  duty text PRIMARY KEY,
  router uuid NOT NULL,
  lease_until timestamptz NOT NULL
);

-- A function, and the key on whose node it is to run. Unlike OIDs, these names mean the same on every node.
CREATE TYPE cleave.errand AS (
  keyspace text, keyspace_id int, key text[], position bytea, schema name, function name, takes_key boolean);

-- The way in for cleave.send. It stays empty, as its trigger turns a row into a message.
CREATE TABLE cleave.sending (
  sender name, id uuid, search_path text, payload jsonb, attempts int,
  keyspace text, key text, function oid, failure_keyspace text, failure_key text, on_failure oid,
  CONSTRAINT "the sender is the current user" CHECK (false)
);

-- What cleave.send has recorded on this node, until it is delivered or dropped. Messages never leave their node.
CREATE TABLE cleave.message (
  id uuid PRIMARY KEY,
  role regrole NOT NULL,
  -- A digest of the key. The messages of one role and queue go in the order of the next two columns.
  queue bytea NOT NULL,
  generation bigint NOT NULL,
  number pg_lsn NOT NULL,
  errand cleave.errand NOT NULL,
  on_failure cleave.errand,
  payload jsonb,
  search_path text NOT NULL,
  sent_at timestamptz NOT NULL,
  max_attempts int NOT NULL,
  -- The failures that were the function's own, and all of them.
  attempts int NOT NULL DEFAULT 0,
  setbacks int NOT NULL DEFAULT 0,
  -- Infinity once it has failed.
  due_at timestamptz NOT NULL DEFAULT '-infinity',
  error text,
  -- Once it has turned into its compensation: what failed.
  compensates text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX ON cleave.message (role, generation, number, id);
CREATE INDEX ON cleave.message (queue, role, generation, number);
CREATE INDEX ON cleave.message (queue, role) WHERE error IS NOT NULL;

-- See outbox/order.sql. It is a sequence so that no snapshot hides its latest value.
CREATE SEQUENCE cleave.generation MINVALUE 0;
SELECT setval('cleave.generation', 0);

-- One row. This node's messages of that generation or before wait for none on another node.
CREATE TABLE cleave.cleared (generation bigint PRIMARY KEY);
INSERT INTO cleave.cleared VALUES (0);
