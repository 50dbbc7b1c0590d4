-- Moves, and changes to how a table is distributed.

-- Only on home. One interval of a keyspace on its way from one node to another.
--
--   planned -> copying -> catching_up -> cleaning -> done       the owner changes on entering "cleaning"
--                 \____________\_______> abandoning -> planned, cancelled or failed
--
-- A drop is one leg whose moves have the owner as both source and target. Its rows are hidden on entering "dropping".
--
--   closing -> dropping -> reopening -> done
--       \_________________> reopening -> cancelled
CREATE TABLE cleave.move (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  keyspace text COLLATE "C" NOT NULL,
  positions cleave.interval NOT NULL,
  source text COLLATE "C" NOT NULL,
  target text COLLATE "C" NOT NULL,
  -- Bytes a second, for all running moves together; NULL is no limit.
  max_rate bigint,
  -- How many passes may copy at once.
  parallel int NOT NULL DEFAULT 1,
  state text NOT NULL DEFAULT 'planned'
    CHECK (state IN ('planned', 'copying', 'catching_up', 'cleaning', 'done', 'abandoning', 'cancelled', 'failed',
      'closing', 'dropping', 'reopening')),
  cancel_requested boolean NOT NULL DEFAULT false,
  expected_bytes bigint NOT NULL DEFAULT 0,
  rows bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0,
  -- The longest time for which it held clients.
  pause interval,
  -- What it waits for, or why it failed.
  remark text,
  planned_at timestamptz NOT NULL DEFAULT now(),
  started_at timestamptz,
  moved_at timestamptz,
  ended_at timestamptz,
  -- The moves that share a source, a target and an attempt form a leg, and change owner together.
  leg int,
  -- Why the last attempt was abandoned, and how near the attempts have come to failing the move for good.
  reason text,
  strikes int NOT NULL DEFAULT 0
);
CREATE INDEX ON cleave.move (leg) WHERE state NOT IN ('done', 'cancelled', 'failed');
CREATE SEQUENCE cleave.leg AS int;

-- Only on home, with at most one row: see dev.cleave.model.Freeze.
CREATE TABLE cleave.freeze (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  tables oid[] NOT NULL,
  node text,
  reads text NOT NULL CHECK (reads IN ('GO_ON', 'HELD', 'DRAINED', 'REPLANNED', 'REPLANNED_IF_REWRITTEN')),
  -- For the last two, the transaction whose DDL it lasts for.
  ddl xid8,
  -- A reshape has committed on home, and only the reshaper can tell when the other nodes have followed.
  pinned boolean NOT NULL DEFAULT false
);

-- Only on home. The changes of shape that one transaction asked for, which take effect together.
--
--   planned -> copying -> committing -> done          the shapes change on entering "committing"
--       \_________\_____> cancelled or failed
CREATE TABLE cleave.reshape (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  state text NOT NULL DEFAULT 'planned'
    CHECK (state IN ('planned', 'copying', 'committing', 'done', 'cancelled', 'failed')),
  cancel_requested boolean NOT NULL DEFAULT false,
  -- Whether the nodes may have triggers or leased sequences that only the shape which lost had a use for.
  untidy boolean NOT NULL DEFAULT false,
  -- The name under which the nodes prepared.
  transaction text,
  rows bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0,
  -- What it waits for.
  remark text,
  error_state text,
  error text,
  error_hint text,
  planned_at timestamptz NOT NULL DEFAULT now(),
  ended_at timestamptz
);

-- The shape that a table is to get. The key's columns are known by their numbers, which survive renaming.
CREATE TABLE cleave.wanted_shape (
  reshape bigint REFERENCES cleave.reshape ON DELETE CASCADE,
  relation regclass,
  kind text NOT NULL CHECK (kind IN ('plain', 'replicated', 'sharded')),
  keyspace text COLLATE "C",
  key_numbers int2[] NOT NULL,
  PRIMARY KEY (reshape, relation)
);

-- Only home's row is used. The token rises with each election.
CREATE TABLE cleave.election (
  token bigint NOT NULL,
  lease_until timestamptz NOT NULL
);
INSERT INTO cleave.election VALUES (0, '-infinity');

-- One row: the highest token that this node has seen.
CREATE TABLE cleave.mover (token bigint NOT NULL);
INSERT INTO cleave.mover VALUES (0);

-- The legs that this node takes part in.
--   leaving   it owns the rows, and logs their changes
--   arriving  it has strays that are being brought up to date
--   arrived   they are complete, and it is about to own them
--   left      it has strays that await clean-up
--   closed    the rows are about to be dropped, or have been, and none may be written
--   dropped   the same, while they are hidden and so are strays
CREATE TABLE cleave.transit (
  leg int PRIMARY KEY,
  keyspace text COLLATE "C" NOT NULL,
  role text NOT NULL CHECK (role IN ('leaving', 'arriving', 'arrived', 'left', 'closed', 'dropped')),
  positions cleave.intervals NOT NULL,
  -- For 'leaving': the owner has changed, and the guards have yet to follow.
  gone boolean NOT NULL DEFAULT false
);

-- The rows that may differ between source and target. A row is named by its identity (see cleave.row_key), or by its
-- place if it is new in a table without a key. A crash empties the log, and also ends the attempt that was reading it.
CREATE UNLOGGED TABLE cleave.move_log (
  leg int NOT NULL,
  relation oid NOT NULL,
  identity text[] COLLATE "C",
  place tid
);
CREATE INDEX ON cleave.move_log (leg, relation);
