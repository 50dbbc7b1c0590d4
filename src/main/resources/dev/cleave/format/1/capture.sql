-- Changes on their way to other nodes.

-- See capture/router-call.sql.
-- This table and cleave.change look empty to the planner while a long transaction fills them with dead rows, so their
-- routines forbid sequential scans. That makes the scans of other tables look costly enough to compile: hence no JIT.
CREATE UNLOGGED TABLE cleave.router_call (
  nonce text COLLATE "C" PRIMARY KEY,
  transaction xid8 NOT NULL,
  purpose text
);

-- On home: the changes to replicated tables that the router has yet to bring to the copies. No row is ever committed.
-- Rows are kept as text, printed under settings that lose nothing and print equal rows alike; the side that a change lacks is ''.
-- Positions come from a setting, because a sequence would disturb the client's lastval(). A client that tampers with
-- the settings only fails its own transaction.
CREATE UNLOGGED TABLE cleave.change (
  transaction xid8,
  position bigint,
  relation regclass NOT NULL,
  old_row text NOT NULL,
  new_row text NOT NULL,
  -- True unless the change before it is known to be here too. Whatever the router leaves behind includes such a row.
  leads boolean NOT NULL,
  PRIMARY KEY (transaction, position)
);

-- The statements that write one copy. Each takes row locations as $1, rows as $2 and the client's search path as $3.
CREATE TYPE cleave.writer AS (
  relation regclass, path text, locating text, inserting text, updating text, deleting text);

-- The rows on their way, printed as in cleave.change. No row is ever committed, and a client that tampers with the
-- settings only fails its own transaction.
CREATE UNLOGGED TABLE cleave.departure (
  transaction xid8,
  number bigint,
  relation regclass NOT NULL,
  position bytea NOT NULL,
  printed text NOT NULL,
  PRIMARY KEY (transaction, number)
);

-- The last transactions that carried rows of each table from or to this node. Each replaces those before it.
CREATE UNLOGGED TABLE cleave.carrier (
  root oid,
  transaction xid8,
  PRIMARY KEY (root, transaction)
);

-- Batches wait here until all have come, so that one statement stores them and their order does not matter.
CREATE UNLOGGED TABLE cleave.arrival (
  transaction xid8 NOT NULL,
  relation regclass NOT NULL,
  rows text[] NOT NULL,
  -- Set while they are being stored: what cleave.rows_written may then reach, and how to put the triggers back.
  most_written numeric,
  replication_role text
);
CREATE INDEX ON cleave.arrival (transaction);

-- On home, while a node joins: the rows that replicated tables have gained (1) and lost (-1) since it copied them.
CREATE UNLOGGED TABLE cleave.backlog (
  relation regclass NOT NULL,
  image text COLLATE "C" NOT NULL,
  sign int NOT NULL
);
