-- Only on home: what each router tells the others of its clients that are waiting, so that all can find deadlocks.
CREATE UNLOGGED TABLE cleave.wait (
  router uuid PRIMARY KEY,
  -- Rises with each posting.
  round bigint NOT NULL,
  -- A packed list of dev.cleave.transaction.deadlock.ClientWait.
  clients text NOT NULL,
  posted_at timestamptz NOT NULL
);
