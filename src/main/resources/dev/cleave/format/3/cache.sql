-- Only on home. The tables whose reads routers may answer from memory: see docs/cache.md.
CREATE TABLE cleave.cached_table (
  relation regclass PRIMARY KEY,
  max_staleness interval NOT NULL
);
