-- A cluster with one of everything that Cleave adds to a database. Keyspace "tenant" is there already.
ALTER ROLE ALL SET TimeZone = 'Asia/Tokyo';
CREATE ROLE teller LOGIN PASSWORD 'till';
CREATE TYPE kind AS ENUM ('gold', 'plain');
CREATE TABLE currencies (code text PRIMARY KEY);
CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL, email text UNIQUE, currency text REFERENCES currencies, kind kind);
CREATE TABLE entries (id bigserial PRIMARY KEY, account bigint REFERENCES accounts, amount bigint);
CREATE TABLE events (at timestamptz, note text) PARTITION BY RANGE (at);
CREATE TABLE events_rest (note text, at timestamptz);
ALTER TABLE events ATTACH PARTITION events_rest DEFAULT;
CREATE TABLE notes (body text DEFAULT E'one\r\ntwo');
CREATE UNLOGGED TABLE heirs (twice int GENERATED ALWAYS AS (length(body) * 2) STORED) INHERITS (notes);
CREATE TABLE "odd
\echo name" ("a, B" bigint, gone int, n int GENERATED ALWAYS AS IDENTITY, f float8, twice bigint GENERATED ALWAYS AS ("a, B" * 2) STORED);
ALTER TABLE "odd
\echo name" DROP gone;

CREATE FUNCTION credit(account bigint, amount jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE accounts SET balance = balance + amount::bigint WHERE id = account;
  IF NOT FOUND THEN RAISE 'no account %', account; END IF;
END $$;
CREATE FUNCTION balance(account bigint) RETURNS bigint RETURN (SELECT balance FROM accounts WHERE id = account);
CREATE FUNCTION greeting() RETURNS text LANGUAGE sql AS E'SELECT ''a\r\n--cleave: b\\''';

CALL cleave.create_keyspace('time', 'timestamptz', 'range', bounds => '{2026-02-01,2026-03-01}', salt => 2);
CALL cleave.alter_keyspace('time', split_size => '1GB', merge_size => 'off');
CALL cleave.rebalance();
CALL cleave.create_keyspace('geo', 'text, bigint', 'list', groups => '{"eu": ["DE", null], "us": ["US"]}');
BEGIN;
CALL cleave.waive_unique('entries', 'entries_pkey');
CALL cleave.replicate_table('currencies');
CALL cleave.shard_table('accounts', 'id', 'tenant');
CALL cleave.shard_table('entries', 'account', 'tenant');
CALL cleave.shard_table('events', 'at', 'time');
CALL cleave.shard_table(E'"odd\n\\echo name"', 'a, B', 'tenant');
CALL cleave.route_function('balance', 'account', 'tenant');
CALL cleave.mark_local('greeting');
CALL cleave.cache_table('currencies', max_staleness => '2s');
CALL cleave.create_counter('visits', ways => 4);
GRANT UPDATE ON cleave_counter.visits TO teller;
GRANT SELECT, UPDATE ON accounts TO teller;
COMMIT;
CALL cleave.create_global_index('events', 'note', mode => 'async');

INSERT INTO currencies VALUES ('EUR');
INSERT INTO accounts SELECT n, 1000, n || '@example.com', 'EUR', 'gold' FROM generate_series(1, 100) n;
INSERT INTO events SELECT timestamptz '2026-01-01Z' + n * interval '1 day', 'day ' || n FROM generate_series(1, 90) n;
INSERT INTO notes VALUES (DEFAULT), ('--cleave: DROP TABLE notes'), (E'\\.'), (''), (NULL), ('名前');
INSERT INTO heirs VALUES ('heir');
INSERT INTO "odd
\echo name" ("a, B", f) SELECT n, n / 7::float8 FROM generate_series(1, 9) n;
SELECT lo_from_bytea(4711, convert_to(repeat('0123456789', 30000), 'UTF8'));
GRANT SELECT ON LARGE OBJECT 4711 TO teller;

CREATE VIEW places AS SELECT cleave.node_of('tenant', 1) AS node;
CREATE MATERIALIZED VIEW size AS SELECT count(*) AS accounts FROM accounts;
CREATE MATERIALIZED VIEW dawn AS SELECT extract(hour FROM timestamptz '2026-01-01Z') AS hour;
CREATE VIEW half AS SELECT accounts / 2 AS accounts FROM size;
CREATE MATERIALIZED VIEW fourth AS SELECT accounts / 2 AS accounts FROM half;
CREATE FUNCTION sizes() RETURNS SETOF size LANGUAGE sql AS 'TABLE size';
