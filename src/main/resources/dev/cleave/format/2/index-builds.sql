-- What administrators have said about global indexes, and how far their builds have come. All of it lies on home.

-- From cleave.create_global_index. Native partitions follow their root.
CREATE TABLE cleave.declared_index (
  relation regclass,
  column_numbers int2[],
  synchronous boolean NOT NULL,
  PRIMARY KEY (relation, column_numbers)
);

-- From cleave.waive_unique. Some DDL gives an index a new OID, after which it is known by its name and its columns.
CREATE TABLE cleave.waiver (
  local_index oid PRIMARY KEY,
  relation regclass NOT NULL,
  name name NOT NULL,
  columns text NOT NULL
);

-- The keyspaces that are about to leave home, and so need their unique indexes. A call that waits keeps its rows fresh.
CREATE TABLE cleave.spreading (
  keyspace text COLLATE "C" PRIMARY KEY,
  until timestamptz NOT NULL
);

CREATE TABLE cleave.index_build (
  index int PRIMARY KEY,
  -- How many entries the scan of the table found, or NULL before it.
  scanned bigint,
  applied bigint NOT NULL DEFAULT 0,
  -- What it waits for.
  remark text
);
