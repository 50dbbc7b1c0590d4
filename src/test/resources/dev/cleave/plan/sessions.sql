-- Each paragraph is one session, whose answers through the router must be those of one PostgreSQL.
SELECT * FROM accounts;
SELECT a::text, pg_typeof(a)::text, a.*, (a).tier FROM accounts a, flags f WHERE f.level = a.id;
SELECT to_json(s), s.sold FROM sales s JOIN stock t USING (kind) WHERE t.qty = 4;
SELECT name, tag, scores, scores[1], profile FROM accounts, flags f (flag, level) WHERE id = level;
SELECT x, y FROM sales s (x, y) JOIN stock ON stock.account = x AND stock.qty = 1;
SELECT public.sales.id, public.sales.*, f.name FROM public.sales, flags f WHERE f.level = public.sales.id;
SELECT j.id, j.qty FROM (sales JOIN kinds k (kind) USING (kind)) j, flags WHERE j.id = level;
SELECT u.kind FROM sales JOIN stock USING (kind) AS u WHERE u.kind = 2;
SELECT * FROM sales NATURAL FULL JOIN stock;
SELECT * FROM visits NATURAL JOIN generate_series(1, 3) pages;
SELECT count(*) FROM accounts TABLESAMPLE BERNOULLI (100), flags;
SELECT count(*) FROM ONLY readings;
SELECT tableoid::regclass::text, count(*) FROM readings GROUP BY 1;
SELECT * FROM drafts d JOIN accounts a ON a.id = d.owner;
TABLE visits ORDER BY 1, 2, 3;
TABLE visits ORDER BY account + kind, 1, 2, 3;
(SELECT id FROM sales) ORDER BY amount, id LIMIT 3;
SELECT FROM visits;

SELECT name, id FROM accounts ORDER BY name, id LIMIT 7;
SELECT id FROM accounts ORDER BY name || 'x' DESC, id LIMIT 7;
SELECT id FROM accounts ORDER BY name COLLATE "C", id OFFSET 3;
SELECT id, scores, profile FROM accounts ORDER BY scores, id LIMIT 5;
SELECT id, ROW(id, name) FROM accounts ORDER BY tier, id;
SELECT id, 'x', NULL FROM accounts ORDER BY tag DESC, id;
SELECT id AS amount, amount AS id FROM sales ORDER BY id, 1 LIMIT 4;
SELECT id FROM sales ORDER BY qty USING >, id LIMIT 4;
SELECT DISTINCT name, tier FROM accounts ORDER BY 1, 2 LIMIT 5;
SELECT DISTINCT ON (account) account, id FROM sales ORDER BY account, amount, id;
SELECT account, rank() OVER w FROM sales WINDOW v AS (PARTITION BY account), w AS (v ORDER BY qty);
SELECT id, unnest(scores) FROM accounts ORDER BY 1, 2 LIMIT 8;
SELECT id FROM sales ORDER BY id LIMIT 2 + 1;
SELECT id FROM sales ORDER BY id LIMIT 9223372036854775807 OFFSET 38;
SELECT id FROM sales LIMIT -1;

SELECT min(name), max(name), max(name COLLATE "C"), min(tier), max(tag), max(scores) FROM accounts;
SELECT avg(qty), avg(amount), avg(account), avg(qty::float8), avg(qty::real), avg(sold - '2026-01-01Z') FROM sales;
SELECT sum(qty), sum(id), sum(account), sum(amount * qty), sum(qty::real), sum(amount::money), sum(1) FROM sales;
SELECT count(*), avg(amount), sum(qty), every(qty > 0), bit_or(id) FROM sales WHERE id < 0;
SELECT count(*) FILTER (WHERE qty > 2), avg(qty) FILTER (WHERE id > 99), product(qty) FROM sales;
SELECT 10 / (qty - 1), count(*) FROM sales GROUP BY qty HAVING qty > 1;
SELECT qty + 1, qty+1, count(*) FROM sales GROUP BY qty + 1;
SELECT (qty + 1) * 2, CASE WHEN count(*) > 5 THEN 'many' END, 'x' FROM sales s GROUP BY s.qty + 1, 3;
SELECT lower(name) AS n, count(*) FROM accounts GROUP BY n ORDER BY n;
SELECT kind AS qty, count(*) FROM sales GROUP BY qty, kind;
SELECT count(*) FROM sales GROUP BY (kind, qty) HAVING count(*) > 1;
SELECT DISTINCT count(*) FROM sales GROUP BY kind ORDER BY count(*);
SELECT DISTINCT ON (count(*)) kind FROM sales GROUP BY kind ORDER BY count(*), kind;
SELECT kind, rank() OVER (ORDER BY sum(qty), kind) FROM sales GROUP BY kind ORDER BY kind FETCH FIRST 3 ROWS WITH TIES;
SELECT scores, count(*) FROM accounts GROUP BY scores;
SELECT 1 FROM sales HAVING true;
SELECT 1 FROM sales ORDER BY count(*);
SELECT k.name, count(*) FROM sales s JOIN kinds k ON k.id = s.kind GROUP BY k.id;
SELECT a.name, a.scores, (SELECT a.tier), count(*) FROM accounts a JOIN stock t ON t.qty = a.id GROUP BY a.id;
SELECT s.*, s, count(*) FROM sales s JOIN stock USING (kind) GROUP BY s.account, s.id;
SELECT name, count(*) FROM accounts JOIN (SELECT account AS id FROM stock) t USING (id) GROUP BY id;
SELECT account, kind, count(*) FROM sales GROUP BY account, ROLLUP (kind);
SELECT account, count(*) FROM sales GROUP BY ROLLUP (account);
SELECT (SELECT sum(s.qty) FROM kinds WHERE id = 1) FROM sales s;
WITH s AS (SELECT * FROM sales WHERE qty > 2) SELECT kind, sum(amount) FROM s GROUP BY kind;

SELECT * FROM by_account;
SELECT k, pg_typeof(k)::text FROM flags LEFT JOIN by_kind k ON k.kind = level;
SELECT * FROM by_kind k (a, b) JOIN by_account v ON v.id = k.a;
SELECT b FROM big_sales b, flags WHERE b.id = level;
SELECT twice(amount), rate_of(kind), level_of(note) FROM sales;
WITH RECURSIVE up (id) AS (SELECT 1::bigint UNION SELECT s.account FROM up JOIN sales s ON s.id = up.id) TABLE up;
WITH unused AS (SELECT * FROM stock), sales AS (SELECT * FROM sales WHERE account = 2) SELECT count(*) FROM sales;
SELECT count(DISTINCT now), count(DISTINCT d) FROM (SELECT now(), current_timestamp(6) AS d FROM accounts) n;
SELECT current_date - current_date, now() = transaction_timestamp() FROM accounts;

SELECT * FROM handles WHERE name = 'cy    ';
SELECT * FROM handles WHERE name = ANY ('{ann,"NULL","\"\\",""}');
SELECT * FROM handles WHERE name = 'annie'::varchar(3);
SELECT * FROM handles WHERE name = 'ann  '::char(5);
SET array_nulls = off;
SELECT * FROM handles WHERE name = ANY ('{NULL}');
SET transform_null_equals = on;
SELECT k.id FROM kinds k LEFT JOIN visits v ON v.kind = k.id WHERE v.account = NULL;

SET DateStyle = 'SQL, DMY';
SET TIME ZONE 'Asia/Kolkata';
BEGIN;
INSERT INTO sales (account, id, sold) SELECT i, 99, timestamptz '2026-02-03 04:05Z' FROM generate_series(1, 6) i;
SELECT account, sold, ARRAY[sold] FROM sales WHERE id = 99 ORDER BY note, account;
ROLLBACK;

BEGIN;
INSERT INTO accounts (id, tag, scores) VALUES (20 + 1, 'a', '{1}'), (length('ab') * 11, DEFAULT, ARRAY[2]) RETURNING *;
INSERT INTO accounts (id, name, tier) SELECT i, E'a"\\,\n' || i, 'gold' FROM generate_series(30, 36) i RETURNING *;
INSERT INTO visits SELECT * FROM unnest('{1,2,NULL,4}'::int[], '{7,7,7,7}'::int[]);
INSERT INTO visits (pages, account) VALUES ((SELECT count(*) FROM sales), 1), (level_of('c'), 2.4);
INSERT INTO visits SELECT kind, qty FROM stock WHERE qty > 99;
INSERT INTO visits DEFAULT VALUES;
WITH n AS (SELECT max(id) AS top FROM accounts) INSERT INTO visits (account) SELECT top FROM n;
INSERT INTO stock SELECT kind, account, qty FROM sales WHERE id < 9;
INSERT INTO big_sales VALUES (1, 98, 60), (2, 98, 70);
INSERT INTO accounts (id) VALUES (1), (2), (40), (41) ON CONFLICT DO NOTHING RETURNING id;
INSERT INTO accounts (id, name) SELECT i, 'x' FROM generate_series(11, 14) i
  ON CONFLICT (id) DO UPDATE SET name = excluded.name || accounts.id RETURNING id, name, xmax = 0;
INSERT INTO tasks VALUES (1, 'a'), (2, 'b'), (4, 'c'), (NULL, 'd');
SELECT * FROM visits;
SELECT * FROM stock;
SELECT * FROM history;
INSERT INTO accounts (id, tag) SELECT 50, 'far too long' FROM flags LIMIT 1;
ROLLBACK;

BEGIN;
INSERT INTO teams (name) VALUES ('a'), ('b'), ('c'), ('d') RETURNING *;
INSERT INTO teams VALUES (DEFAULT, 'e');
INSERT INTO teams (name) SELECT name FROM kinds ORDER BY id RETURNING *;
INSERT INTO teams DEFAULT VALUES RETURNING id;
SELECT currval(pg_get_serial_sequence('teams', 'id')), lastval();
INSERT INTO visits (account, pages) VALUES (lastval(), 0), (1, 0);
INSERT INTO visits (account, pages) VALUES (2, nextval('tickets') - currval('tickets')) RETURNING *;
INSERT INTO devices (name) VALUES ('a'), ('b'), ('c'), ('d');
INSERT INTO events (account) VALUES (1), (2), (4), (5), (6);
INSERT INTO events (account) SELECT id FROM accounts;
UPDATE events SET at = DEFAULT WHERE account < 5;
SELECT count(DISTINCT id), count(*) FILTER (WHERE at = now()), (SELECT count(DISTINCT id) FROM devices) FROM events;
ROLLBACK;

BEGIN;
UPDATE big_sales SET amount = amount + 1 RETURNING *;
MERGE INTO visits v USING accounts a ON v.account = a.id
  WHEN MATCHED THEN UPDATE SET pages = 9 WHEN NOT MATCHED THEN INSERT VALUES (a.id);
UPDATE flags SET level = (SELECT count(*) FROM visits WHERE pages = 9) RETURNING *;
CALL raise_rates();
SELECT sum(rate_of(kind)) FROM sales;
SELECT id FROM sales WHERE qty = 1 ORDER BY id LIMIT 2 FOR UPDATE;
DECLARE pages SCROLL CURSOR FOR SELECT name, id FROM accounts ORDER BY 1, 2;
FETCH LAST FROM pages;
CREATE TEMP TABLE kept AS SELECT name, tag, amount FROM accounts a JOIN sales ON account = a.id;
SELECT * FROM kept ORDER BY name, tag, amount;
CREATE TABLE totals AS SELECT kind, sum(amount) FROM sales GROUP BY kind;
SELECT id INTO UNLOGGED ids FROM kinds;
SELECT * FROM totals, ids;
DO $$ BEGIN IF to_regtype('mood') IS NULL THEN CREATE TYPE mood AS ENUM ('glad'); END IF; END $$;
SELECT id, 'glad'::mood::text FROM accounts;
ROLLBACK;

BEGIN;
CREATE ROLE reader;
GRANT SELECT ON by_kind, big_sales, flags TO reader;
GRANT INSERT ON teams TO reader;
SET LOCAL ROLE reader;
SELECT count(*) FROM big_sales, flags;
INSERT INTO teams (name) VALUES ('a'), ('b');
RESET ROLE;
GRANT SELECT ON sales TO reader;
SET LOCAL ROLE reader;
SELECT * FROM by_kind;
RESET ROLE;
REVOKE SELECT ON by_kind FROM reader;
SET LOCAL ROLE reader;
SELECT * FROM by_kind;
ROLLBACK;

BEGIN;
CREATE FUNCTION number_task() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE sold int;
BEGIN
  SELECT count(*) INTO STRICT sold FROM sales s WHERE s.account = NEW.account;
  IF NOT EXISTS (SELECT FROM accounts WHERE id = NEW.account) THEN
    RETURN NULL;
  END IF;
  UPDATE visits SET pages = sold WHERE account = NEW.account;
  NEW.title := NEW.title || sold;
  RETURN NEW;
END $$;
CREATE TRIGGER number_task BEFORE INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION number_task();
INSERT INTO tasks VALUES (1, 'a'), (99, 'b'), (2, 'c'), (4, 'd') RETURNING *;
SELECT * FROM history JOIN visits USING (account);
CREATE FUNCTION rated(kind int) RETURNS SETOF kinds LANGUAGE sql STABLE
  BEGIN ATOMIC SELECT * FROM kinds WHERE id <= kind; END;
SELECT s.id, name FROM sales s, rated(s.kind) WHERE s.id < 4;
CREATE FUNCTION title(accounts) RETURNS text LANGUAGE sql IMMUTABLE RETURN $1.name || $1.id;
SELECT a.title FROM accounts a;
CREATE FUNCTION count(text, text) RETURNS text LANGUAGE sql IMMUTABLE RETURN $1 || $2;
SELECT count(name, tag) FROM accounts;
CREATE VIEW hidden WITH (security_barrier) AS SELECT kind, max(id) AS id FROM sales GROUP BY kind HAVING kind > 1;
SELECT 10 / (kind - 1) FROM hidden WHERE 10 / (kind - 1) > 2;
CREATE VIEW layered AS SELECT h.kind, b.buyer FROM hidden h JOIN big_sales b USING (id);
SELECT * FROM layered l WHERE EXISTS (SELECT FROM layered m WHERE m.buyer <> l.buyer);
ROLLBACK;

SELECT v.account, s.id FROM visits v JOIN sales s ON s.account = v.account::bigint WHERE v.account = 5;
SELECT * FROM (SELECT account, count(*) FROM sales GROUP BY ROLLUP (account)) s WHERE account = 2;
SELECT * FROM (SELECT account FROM sales UNION ALL SELECT 2.0) u WHERE account = 2;
SELECT * FROM (SELECT 2 AS k) c LEFT JOIN accounts a ON a.id = c.k;
SELECT (SELECT count(*) FROM visits, generate_series(2, 2) g (id) WHERE account = id) FROM accounts WHERE id = 1;
SELECT (SELECT count(*) FROM visits, generate_series(2, 2) id WHERE account = id) FROM accounts WHERE id = 1;
SELECT count(*) FROM accounts a JOIN (SELECT * FROM kinds ORDER BY id LIMIT 2) k ON true;
SELECT id, (SELECT count(*) FROM accounts a2) FROM accounts a1 WHERE id = 2;
SELECT * FROM visits JOIN (SELECT 5.0 AS account) n USING (account) WHERE account = 5;
SELECT sales.account FROM archive.sales WHERE account = 2;
SELECT "account" AS "x""y" FROM visits "v""w", flags WHERE "v""w".kind = level;
SELECT account FROM visits -- a comment
  , flags /* another */ WHERE kind = level -- and one more
  AND pages > 0;
SELECT kind -- a comment
  , count(*)FROM sales WHERE(qty>1)GROUP BY(kind)HAVING(count(*)>1)ORDER BY(kind)LIMIT(3);
SELECT(qty)FROM sales ORDER BY(note),(id)LIMIT 3;
SELECT k.id FROM kinds k LEFT JOIN sales s ON s.kind = k.id AND s.id < 5 WHERE s.note IS NULL;

SELECT l.k, count(*) FROM sales s LEFT JOIN LATERAL (SELECT s.account AS k WHERE s.qty > 3) l ON true GROUP BY l.k;
SELECT DISTINCT (SELECT s.account WHERE s.qty > 3) FROM sales s;
SELECT count(*) OVER (PARTITION BY (SELECT s.account WHERE s.qty > 3)) FROM sales s;

SELECT (sum(k) / 7)::text FROM sales, (SELECT id FROM kinds UNION ALL SELECT id FROM kinds) u (k);
SELECT (sum(qty) / 7)::text FROM sales JOIN kinds k (qty) USING (qty);

SELECT * FROM (SELECT name FROM handles UNION ALL SELECT name FROM nicknames) n WHERE name = 'ANN';
SELECT * FROM (SELECT name FROM handles UNION ALL SELECT name FROM nicknames) n WHERE name = 'Ann';
SELECT * FROM (SELECT name FROM handles UNION ALL SELECT name FROM nicknames) n WHERE name = 'aNN';

SELECT * FROM members WHERE address = 'ann';
SELECT * FROM members WHERE address IN ('ANN');
SELECT count(*) FROM members a JOIN members b USING (address);

SELECT count(*) FROM sales WHERE account IN (1) IN ('0');
SELECT count(*) FROM sales WHERE account = ANY ('{1}') = ANY ('{f}');

SET array_nulls = off;
SELECT id, scores FROM accounts ORDER BY name, id;
SELECT scores[2] IS NULL FROM accounts, flags WHERE id = level;

SELECT pg_typeof(tag)::text, count(*) FROM accounts GROUP BY tag;
SELECT name COLLATE "C" < min(name), count(*) FROM accounts GROUP BY name COLLATE "C";
SELECT count(*) FROM sales s GROUP BY s.*;
SELECT (SELECT sum(value::int)) FROM sales s, json_each_text('{"a": 1}');
SELECT (qty).sum FROM sales;
SELECT sum(random()) = sum(random()) FROM sales;
