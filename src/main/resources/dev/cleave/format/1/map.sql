-- The map. Every node has these tables; the comments say which rows a node other than home holds.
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

-- A partition function, which never changes: see dev.cleave.partition.Scheme.
CREATE TABLE cleave.keyspace (
  name text COLLATE "C" PRIMARY KEY,
  -- Names its position function. It is never used again.
  id int NOT NULL UNIQUE,
  key_types regtype[] NOT NULL,
  scheme text NOT NULL,
  hash_tags boolean NOT NULL,
  vnodes int,
  -- 1 where there is none.
  salt int NOT NULL,
  -- For a list: the scheme within a group, each group's zone, and the index of each value's group, counting from 0.
  -- A value is written as its cleave.ordered bytes in hexadecimal.
  inside text,
  zones text[],
  members jsonb
);
CREATE SEQUENCE cleave.keyspace_id AS int MINVALUE 0;

-- Positions from a lower bound up to, and without, an upper one. The lowest position is the empty string, so only the
-- upper bound is ever absent.
CREATE TYPE cleave.interval AS RANGE (subtype = bytea, multirange_type_name = cleave.intervals);

-- See dev.cleave.partition.Partition.
CREATE TABLE cleave.partition (
  keyspace text COLLATE "C" REFERENCES cleave.keyspace ON DELETE CASCADE,
  positions cleave.interval CHECK (lower_inc(positions) AND NOT upper_inc(positions)),
  node text COLLATE "C" NOT NULL,
  cut boolean NOT NULL DEFAULT false,
  pinned boolean NOT NULL DEFAULT false,
  PRIMARY KEY (keyspace, positions)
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

-- Only on home. A row for each routine that is routed, or else marked local: see dev.cleave.model.Locality.
CREATE TABLE cleave.locality (
  routine regprocedure PRIMARY KEY,
  keyspace text COLLATE "C" REFERENCES cleave.keyspace,
  -- Among those that a call gives, counting from 0.
  arguments int[] NOT NULL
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
