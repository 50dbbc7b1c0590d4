-- The same rows under every scheme. Each table is named after its keyspace.
CREATE TABLE model (
  region varchar(2) DEFAULT 'FR', id int DEFAULT 40 + 2, at timestamptz(0) DEFAULT '2026-02-14 12:00Z',
  day date, name text COLLATE "C", n int);
INSERT INTO model
  SELECT (ARRAY['DE', 'FR', 'US', 'JP'])[i % 4 + 1], nullif(i * 7 % 50, 14),
         CASE WHEN i % 17 > 0 THEN timestamptz '2026-01-01Z' + i * 13 % 60 * interval '2 days' END,
         date '2026-01-01' + nullif(i % 9, 4), (ARRAY['a', 'ab', 'Z', 'm{1}', 'é', '€', 'ÿ', '', 'x{1}', NULL])[i % 10 + 1], i
  FROM generate_series(1, 90) i;
CREATE TABLE pairs (LIKE model INCLUDING ALL);
CREATE TABLE ring (LIKE model INCLUDING ALL);
CREATE TABLE times (LIKE model INCLUDING ALL);
CREATE TABLE salted (LIKE model INCLUDING ALL);
CREATE TABLE series (LIKE model INCLUDING ALL);
CREATE TABLE words (LIKE model INCLUDING ALL);
CREATE TABLE regions (LIKE model INCLUDING ALL);
CREATE TABLE zoned (LIKE model INCLUDING ALL);

CALL cleave.alter_node('home', zone => 'us');
CALL cleave.alter_node('n2', zone => 'eu');
CALL cleave.alter_node('n3', zone => 'eu');
CALL cleave.create_keyspace('pairs', 'text, date, timestamptz', 'hash', hash_tags => true);
CALL cleave.create_keyspace('ring', 'timestamptz', 'ring', vnodes => 4);
CALL cleave.create_keyspace('times', 'timestamptz', 'range', bounds => '{2026-02-01Z,2026-03-01Z,2026-04-01Z}');
CALL cleave.create_keyspace('salted', 'bigint', 'range', bounds => '{25}', salt => 3);
CALL cleave.create_keyspace('series', 'bigint, timestamptz', 'range', bounds => '{{21,2026-02-10Z},{35,2026-01-01Z}}');
CALL cleave.create_keyspace('words', 'text', 'range', bounds => '{ab,ÿ}');
CALL cleave.create_keyspace('regions', 'text, bigint', 'list', groups => '{"eu":["DE","FR"],"us":["US","JP"]}');
CALL cleave.create_keyspace('zoned', 'text, timestamptz', 'list', groups => '{"eu":["DE","FR"],"us":["US","JP"]}',
  inside => 'range', bounds => '{2026-03-01Z}');
CALL cleave.shard_table('pairs', 'name, day, at', 'pairs');
CALL cleave.shard_table('ring', 'at', 'ring');
CALL cleave.shard_table('times', 'at', 'times');
CALL cleave.shard_table('salted', 'id', 'salted');
CALL cleave.shard_table('series', 'id, at', 'series');
CALL cleave.shard_table('words', 'name', 'words');
CALL cleave.shard_table('regions', 'region, id', 'regions');
CALL cleave.shard_table('zoned', 'region, at', 'zoned');
CREATE TABLE moments (id int, at timestamptz);
CALL cleave.create_keyspace('moments', 'int, timestamptz', 'hash');
CALL cleave.shard_table('moments', 'id, at', 'moments');
CALL cleave.rebalance();
CALL cleave.move_partition('times', '2026-01-15Z'::timestamptz, 'n2');
CALL cleave.move_partition('times', '2026-02-15Z'::timestamptz, 'home');
CALL cleave.move_partition('times', '2026-03-15Z'::timestamptz, 'n2');
CALL cleave.move_partition('times', '2026-04-15Z'::timestamptz, 'n3');
