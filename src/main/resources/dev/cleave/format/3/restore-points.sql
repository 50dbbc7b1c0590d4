-- Only on home. A name is taken before any node hears of it, and for good: recovery stops at the first point of a name.
CREATE TABLE cleave.restore_point (
  name text COLLATE "C" PRIMARY KEY,
  called_at timestamptz NOT NULL DEFAULT now(),
  -- For each node, the place of the point in its log and the file that holds it. NULL until all nodes have the point.
  places jsonb
);
