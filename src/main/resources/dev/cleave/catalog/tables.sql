-- The stored format. Every node has these tables; the comments say which rows a node other than home holds.
CREATE SCHEMA cleave;

-- One row: what this database is. Every later format keeps the column "format", so that older routers can refuse it.
CREATE TABLE cleave.cluster (
  id text PRIMARY KEY,
  format int NOT NULL,
  node text NOT NULL,
  -- On other nodes, never ahead of home's.
  epoch bigint NOT NULL,
  secret text NOT NULL,
  -- The epoch in which anything but the partitions, the strays and the freeze last changed.
  schema_epoch bigint NOT NULL DEFAULT 1,
  -- The epoch in which a node last left or got another URL. Routers then replace their pooled connections.
  url_epoch bigint NOT NULL DEFAULT 1
);

-- Only on home. Home's own URL is not stored, as each router brings its own.
CREATE TABLE cleave.node (
  name text COLLATE "C" PRIMARY KEY,
  ordinal int NOT NULL UNIQUE,
  url text,
  url_without_password text NOT NULL,
  login name,
  weight numeric NOT NULL,
  zone text
);

-- Only on home. A router promises to use no epoch older than its own, and to look again once its lease has run out.
CREATE TABLE cleave.router (
  id uuid PRIMARY KEY,
  address inet,
  process bigint NOT NULL,
  login name NOT NULL,
  started_at timestamptz NOT NULL DEFAULT now(),
  epoch bigint NOT NULL,
  -- See dev.cleave.catalog.Usage. The second is the epoch if its freeze is drained, or else 0.
  oldest_epoch bigint NOT NULL,
  drained_epoch bigint NOT NULL,
  lease_term interval NOT NULL,
  lease_until timestamptz NOT NULL
);

CREATE TABLE cleave.keyspace (
  name text COLLATE "C" PRIMARY KEY,
  key_types regtype[] NOT NULL,
  scheme text NOT NULL,
  options jsonb NOT NULL DEFAULT '{}'
);

-- The positions from lower_bound up to, and without, upper_bound. A bound lists the parts of a position as text (under
-- "hash" there is one, the token), and is empty where the interval has no end.
CREATE TABLE cleave.partition (
  keyspace text COLLATE "C" REFERENCES cleave.keyspace ON DELETE CASCADE,
  lower_bound text[] COLLATE "C",
  upper_bound text[] COLLATE "C" NOT NULL,
  node text COLLATE "C" NOT NULL,
  PRIMARY KEY (keyspace, lower_bound)
);

-- A row for each table that is not plain, and for each of its native partitions, which so stays what it is when it is
-- detached. A replicated table has no keyspace. Tables and columns are known by this node's numbers for them, which
-- survive renaming; the rest records the key as it last was, to tell what a statement did to it.
CREATE TABLE cleave.distribution (
  relation regclass PRIMARY KEY,
  keyspace text COLLATE "C" REFERENCES cleave.keyspace,
  key_numbers int2[] NOT NULL DEFAULT '{}',
  key_names name[] NOT NULL DEFAULT '{}',
  key_types regtype[] NOT NULL DEFAULT '{}',
  key_modifiers int[] NOT NULL DEFAULT '{}'
);

-- Each sequence as it was last seen. Altering or restarting one gives it a new file, which is how a change is noticed.
-- On other nodes a leased sequence has a block of values, unless home had none left.
CREATE TABLE cleave.sequence (
  relation regclass PRIMARY KEY,
  file oid NOT NULL,
  leased boolean NOT NULL,
  block_first bigint,
  block_last bigint
);

-- Empty. Schema changes share its lock; adding a node and rebalancing take it alone.
CREATE TABLE cleave.schema_lock ();
