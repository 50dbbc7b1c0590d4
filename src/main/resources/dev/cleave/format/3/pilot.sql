-- What Cleave does to keyspaces by itself. All of it is only on home.

-- A row for each keyspace that cleave.alter_keyspace has changed. NULL is the default: see cleave.keyspace_settings.
CREATE TABLE cleave.keyspace_setting (
  keyspace text COLLATE "C" PRIMARY KEY REFERENCES cleave.keyspace ON DELETE CASCADE,
  -- For these three, 0 is never.
  split_size bigint,
  split_rate float8,
  merge_size bigint,
  -- When the autopilot was last switched on; NULL while it is off.
  piloted_since timestamptz,
  -- Bytes a second; 0 is no limit.
  max_rate bigint
);

-- The bounds and pins that Cleave made, and so may take away again. All others are an administrator's.
CREATE TABLE cleave.automatic (
  keyspace text COLLATE "C" REFERENCES cleave.keyspace ON DELETE CASCADE,
  -- A bound that was made for a range's size, one that was made for its load, or a pin.
  kind text CHECK (kind IN ('size', 'load', 'pin')),
  -- Where the partition starts.
  position bytea,
  PRIMARY KEY (keyspace, position, kind)
);

-- The positions at which an administrator has lately merged partitions or released a key.
CREATE TABLE cleave.hold (
  keyspace text COLLATE "C" NOT NULL REFERENCES cleave.keyspace ON DELETE CASCADE,
  position bytea NOT NULL,
  since timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE cleave.event (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  happened_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  keyspace text COLLATE "C" NOT NULL,
  action text NOT NULL,
  subject text NOT NULL,
  reason text NOT NULL
);
