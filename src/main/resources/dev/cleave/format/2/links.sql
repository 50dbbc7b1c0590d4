-- Foreign keys that leave out the shard key: see capture/links.sql.

-- Those whose older rows this node has checked. Since then the triggers that the stamp names have seen every change.
CREATE TABLE cleave.checked_link (
  link oid PRIMARY KEY,
  stamp text NOT NULL
);

-- A row lasts only long enough to queue the triggers that judge a deferrable one. See cleave.raise_doubt.
CREATE UNLOGGED TABLE cleave.doubt (
  link oid NOT NULL,
  referenced text[] NOT NULL,
  of_parent boolean NOT NULL,
  orphans boolean NOT NULL,
  deferred boolean NOT NULL
);

DROP ROUTINE IF EXISTS cleave.delete_strays(regclass, text, anyelement);
