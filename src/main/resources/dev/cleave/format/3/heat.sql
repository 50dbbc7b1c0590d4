-- Only on home: each router's latest dev.cleave.heat.Report of a keyspace. It is not worth a log.
CREATE UNLOGGED TABLE cleave.heat_report (
  router uuid,
  keyspace_id int,
  reported_at timestamptz NOT NULL,
  points jsonb NOT NULL,
  keys jsonb NOT NULL,
  inserts jsonb NOT NULL,
  -- The requests a second that named a key.
  keyed float8 NOT NULL,
  -- How many different keys they named, up to the sketch's capacity.
  variety int NOT NULL,
  -- The keyed requests that the router answered from its cache.
  cached float8 NOT NULL DEFAULT 0,
  PRIMARY KEY (router, keyspace_id)
) WITH (fillfactor = 50);
