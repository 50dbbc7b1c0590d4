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

-- Those that have yet to take effect.
CREATE VIEW cleave.pending_shape AS
SELECT w.*, r.state
FROM cleave.wanted_shape w JOIN cleave.reshape r ON r.id = w.reshape
WHERE r.state IN ('planned', 'copying') AND NOT r.cancel_requested;

CREATE VIEW cleave.reshapes AS
SELECT id,
  (SELECT string_agg(relation::text, ', ' ORDER BY relation::text) FROM cleave.wanted_shape WHERE reshape = id)
    AS tables,
  state, rows, bytes, coalesce(error, remark) AS remark, planned_at, ended_at
FROM cleave.reshape ORDER BY id;
