-- The schema of the planner's tests. Lines that call cleave say how its tables are laid out.
CREATE TYPE tier AS ENUM ('free', 'paid', 'gold');
CREATE DOMAIN label AS varchar(8) CHECK (VALUE <> '');
CREATE TABLE kinds (id int PRIMARY KEY, name text NOT NULL, rate numeric(5, 2));
CREATE TABLE flags (name text PRIMARY KEY, level int);
CREATE TABLE accounts (
  id bigint PRIMARY KEY, name text COLLATE "en-x-icu", tier tier, tag label, scores int[], profile json);
CREATE TABLE sales (
  account bigint, id int, kind int REFERENCES kinds, qty smallint,
  amount numeric(10, 2), note text, sold timestamptz, PRIMARY KEY (account, id));
CREATE TABLE visits (account int, kind int, pages int);
CREATE TABLE stock (kind int, account bigint, qty int);
CREATE TABLE handles (name varchar(6) PRIMARY KEY, account bigint);
CREATE TABLE devices (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text);
CREATE TABLE teams (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text);
CREATE TABLE events (account bigint, id serial, at timestamptz DEFAULT now(), body text);
CREATE TABLE readings (account bigint, day date, value int) PARTITION BY RANGE (day);
CREATE TABLE readings_old PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
CREATE TABLE readings_new PARTITION OF readings DEFAULT;
CREATE TABLE tasks (account bigint, title text);
CREATE TABLE history (account bigint, title text);
CREATE TABLE drafts (owner smallint, body text);
CREATE SEQUENCE tickets;
CREATE SCHEMA archive;
CREATE TABLE archive.sales (account bigint, id int);

CALL cleave.create_keyspace('kind', 'int', 'hash');
CALL cleave.create_keyspace('handle', 'text', 'hash');
CALL cleave.create_keyspace('device', 'uuid', 'hash');
CALL cleave.replicate_table('kinds');
CALL cleave.shard_table('accounts', 'id', 'tenant');
CALL cleave.shard_table('sales', 'account', 'tenant');
CALL cleave.shard_table('visits', 'account', 'tenant');
CALL cleave.shard_table('teams', 'id', 'tenant');
CALL cleave.shard_table('events', 'account', 'tenant');
CALL cleave.shard_table('readings', 'account', 'tenant');
CALL cleave.shard_table('tasks', 'account', 'tenant');
CALL cleave.shard_table('history', 'account', 'tenant');
CALL cleave.shard_table('stock', 'kind', 'kind');
CALL cleave.shard_table('handles', 'name', 'handle');
CALL cleave.shard_table('devices', 'id', 'device');
CALL cleave.rebalance();
CALL cleave.create_keyspace('unspread', 'int', 'hash');
CALL cleave.shard_table('drafts', 'owner', 'unspread');

ALTER TABLE sales ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE;
CREATE VIEW big_sales AS SELECT account AS buyer, id, amount FROM sales WHERE amount > 50;
CREATE VIEW by_kind AS SELECT kind, count(*) AS sales, sum(amount) AS amount FROM sales GROUP BY kind;
CREATE VIEW by_account AS
  SELECT a.id, a.name, count(s.id) AS sales FROM accounts a LEFT JOIN sales s ON s.account = a.id GROUP BY a.id;
CREATE FUNCTION twice(n numeric) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 2 * n;
CREATE FUNCTION rate_of(kind int) RETURNS numeric LANGUAGE plpgsql STABLE
  AS $$ BEGIN RETURN (SELECT rate FROM kinds WHERE id = kind); END $$;
CREATE FUNCTION level_of(flag text) RETURNS int LANGUAGE sql STABLE AS 'SELECT level FROM flags WHERE name = flag';
CREATE FUNCTION turnover() RETURNS numeric LANGUAGE sql STABLE AS 'SELECT sum(amount) FROM big_sales';
CREATE FUNCTION report() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN 'turnover: ' || turnover(); END $$;
CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; END $$;
CREATE PROCEDURE raise_rates() LANGUAGE sql AS 'UPDATE kinds SET rate = rate + 1';
CREATE AGGREGATE product(numeric) (SFUNC = numeric_mul, STYPE = numeric);
CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN INSERT INTO history VALUES (NEW.account, NEW.title); RETURN NEW; END $$;
CREATE TRIGGER keep_history AFTER INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION keep_history();
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'gone'; RETURN NULL; END $$;
CREATE TRIGGER announce AFTER DELETE ON tasks EXECUTE FUNCTION announce();
