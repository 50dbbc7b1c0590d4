-- What routers leave on the nodes as they work.

-- A router that is not exempt may use this node only with that epoch or a later one.
CREATE TABLE cleave.fence (
  epoch bigint NOT NULL,
  exempt uuid[] NOT NULL
);

-- The routers' connections for clients, each with the oldest epoch that its router was using when it connected.
CREATE UNLOGGED TABLE cleave.connection (
  pid int PRIMARY KEY,
  started timestamptz NOT NULL,
  router uuid NOT NULL,
  epoch bigint NOT NULL
);

-- Only on home: what routers have counted. It is not worth a log, so a crash empties it.
CREATE UNLOGGED TABLE cleave.statement (
  -- Of the query, which may be too long for an index.
  digest bytea PRIMARY KEY,
  query text NOT NULL,
  calls bigint NOT NULL,
  nanos numeric NOT NULL,
  rows bigint NOT NULL,
  -- Added up over the calls.
  nodes bigint NOT NULL,
  max_nodes int NOT NULL,
  last_call timestamptz NOT NULL
) WITH (fillfactor = 50);

-- The outcome of each transaction across nodes that this node decided, until no participant needs it.
CREATE TABLE cleave.decisions (
  name text COLLATE "C" PRIMARY KEY,
  committed boolean NOT NULL,
  participants text[] NOT NULL
);
