-- Global indexes: see docs/indexes.md.

-- A row for each index, on every node. Its table is never a partitioned one: each native partition has its own indexes.
-- An index keeps its layout for life. Where that changes, another index with a new id takes its place.
CREATE TABLE cleave.global_index (
  id int PRIMARY KEY,
  relation regclass NOT NULL,
  synchronous boolean NOT NULL,
  -- Whether its table has the trigger, or is about to.
  captured boolean NOT NULL,
  -- Whether every row has its entry, or has it on its way.
  ready boolean NOT NULL,
  -- Written by home: the SQL that makes its entry table and its routines, and the query from rows to entries.
  creation text NOT NULL,
  routines text NOT NULL,
  query text NOT NULL,

  -- The rest means something only on home. What it indexes is told by the table's own index, or else by columns.
  local_index oid,
  column_numbers int2[],
  name name NOT NULL,
  layout text NOT NULL,
  -- The table's file, and the versions of its columns. If both change, and local_index too, the values may be rewritten.
  file oid NOT NULL,
  stamp text NOT NULL,
  -- Changes with whatever the other columns were derived from.
  digest text NOT NULL,
  -- See dev.cleave.model.GlobalIndex.
  description jsonb NOT NULL
);
CREATE SEQUENCE cleave.global_index_id AS int MINVALUE 0;

-- An entry as it travels: where it goes, where its row lies, and the row of the entry table as text.
CREATE TYPE cleave.entry AS (token int8, position bytea, printed text);

-- The entries that a statement has added or, with a negative count, removed. No row is ever committed, and a client that
-- tampers with the settings only fails its own transaction. Numbers rise by the size of each entry.
CREATE UNLOGGED TABLE cleave.index_change (
  transaction xid8,
  number bigint,
  index int NOT NULL,
  keyspace int NOT NULL,
  token int8 NOT NULL,
  position bytea NOT NULL,
  printed text NOT NULL,
  count int NOT NULL,
  PRIMARY KEY (transaction, number)
);
