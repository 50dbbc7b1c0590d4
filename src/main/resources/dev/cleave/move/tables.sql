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

CREATE VIEW cleave.open_move AS
SELECT * FROM cleave.move WHERE state NOT IN ('done', 'cancelled', 'failed');

CREATE VIEW cleave.stray AS
SELECT keyspace, CASE state WHEN 'cleaning' THEN source ELSE target END AS node, positions
FROM cleave.open_move WHERE state NOT IN ('planned', 'closing', 'reopening');

CREATE VIEW cleave.open_drop AS
SELECT * FROM cleave.open_move WHERE state IN ('closing', 'dropping', 'reopening');

-- An hour's grace lets whoever waits for an old move see how it ended.
CREATE FUNCTION cleave.forget_old_moves() RETURNS void
BEGIN ATOMIC
  DELETE FROM cleave.move
  WHERE state IN ('done', 'cancelled', 'failed') AND ended_at < now() - interval '1 hour'
    AND id <= (SELECT id FROM cleave.move ORDER BY id DESC OFFSET 1000 LIMIT 1);
END;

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
