-- Added to schema.sql: tables that are large enough for their sizes to decide how they are joined.
CREATE TABLE parts (id int PRIMARY KEY, brand text, size int, weight float8, tags text[]);
CREATE TABLE lines (account bigint, id int, part int, batch int, qty numeric(6, 2), PRIMARY KEY (account, id));
CREATE TABLE returns (kind int, batch int, reason text);
CALL cleave.shard_table('parts', 'id', 'kind');
CALL cleave.shard_table('lines', 'account', 'tenant');
CALL cleave.shard_table('returns', 'kind', 'kind');
INSERT INTO parts SELECT i, 'brand ' || i % 100, i % 7, i / 7.0, ARRAY['t' || i % 3] FROM generate_series(1, 1000) i;
INSERT INTO lines SELECT i % 50, i, nullif(i * 7 % 1100, 14), nullif(i % 1500, 9), i % 13 FROM generate_series(1, 4000) i;
INSERT INTO returns SELECT i % 40, nullif(i * 3 % 2000, 6), 'reason ' || i % 5 FROM generate_series(1, 3000) i;
ANALYZE parts, lines, returns;
