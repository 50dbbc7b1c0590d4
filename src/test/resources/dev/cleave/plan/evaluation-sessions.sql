-- The order of a view reaches aggregates, windows and limits
BEGIN;
CREATE VIEW ranked AS SELECT account, id, note, amount FROM sales ORDER BY amount DESC NULLS LAST, id;
CREATE VIEW hidden_order AS SELECT account, note FROM sales ORDER BY -id;
CREATE VIEW over_ranked AS SELECT id + 1 AS next FROM ranked WHERE id > 3;
CREATE VIEW ranked_buyers AS SELECT account, sum(amount) FROM sales GROUP BY 1 ORDER BY 2, 1;
SELECT array_agg(id), string_agg(note, ','), json_agg(account), jsonb_agg(id), json_object_agg(id, note) FROM ranked;
SELECT string_agg(note, '') FROM ranked WHERE amount > 20 AND id <> 7;
SELECT array_agg(b) FROM ranked AS r (a, b, c, d);
SELECT json_agg(r), array_agg(pg_typeof(r)::text) FROM ranked r;
SELECT array_agg(account), string_agg(note, ',') FROM hidden_order;
SELECT json_agg(h) FROM hidden_order h;
SELECT array_agg(next) FROM over_ranked;
SELECT array_agg(account) FROM ranked_buyers;
SELECT array_agg(id) FROM (SELECT id FROM ranked WHERE id > 5) s;
WITH r AS (SELECT * FROM ranked) SELECT (SELECT array_agg(id) FROM r), (SELECT array_agg(note) FROM r);
SELECT id, row_number() OVER () FROM ranked ORDER BY 1;
SELECT ARRAY(SELECT account FROM hidden_order), ARRAY(SELECT next FROM over_ranked LIMIT 5);
SELECT account FROM hidden_order LIMIT 3;
SELECT ARRAY(SELECT id FROM ranked UNION ALL SELECT account FROM hidden_order);
SELECT k.id, (SELECT array_agg(r.id) FROM ranked r WHERE r.id % 5 = k.id) FROM kinds k;
SELECT t.kind, (SELECT array_agg(r.id) FROM ranked r WHERE r.account = t.qty) FROM stock t;
SELECT count(*) FROM stock WHERE qty IN (SELECT account FROM hidden_order);
GRANT SELECT ON ranked, hidden_order TO pg_monitor;
SET LOCAL ROLE pg_monitor;
SELECT array_agg(id), json_agg(r) FROM ranked r;
SELECT count(*), array_agg(account ORDER BY account) FROM hidden_order;
ROLLBACK;

-- A subquery that is never needed raises no error
SELECT CASE WHEN id < 0 THEN (SELECT max(id * 2147483647) FROM sales) END FROM accounts;
SELECT CASE WHEN id < 0 THEN (SELECT max(abs(-2147483647 - id)) FROM sales) END FROM accounts;
SELECT CASE WHEN id < 0 THEN (SELECT max(id) * 2147483647 FROM sales) END FROM accounts;
SELECT CASE WHEN id < 0 THEN (SELECT max(weight * 1e308) FROM parts) END FROM accounts;
SELECT coalesce(id, (SELECT count(*) FROM sales WHERE id + 2147483647 > 0)) FROM accounts;
SELECT (SELECT count(*) FROM sales WHERE 1 / (id - 7) > 0) FROM accounts WHERE name = 'nobody';
SELECT EXISTS (SELECT FROM sales WHERE 1 / (id - 7) > 5) FROM accounts WHERE name = 'nobody';
SELECT ARRAY(SELECT id FROM sales WHERE 1 / (id - 7) > 5) FROM accounts WHERE name = 'nobody';
SELECT id FROM accounts WHERE name = 'nobody' AND id + 0 > (SELECT sum(id * 2147483647) FROM sales);
SELECT (SELECT sum(id * 2147483647) FROM sales) LIMIT 0;
WITH bad AS (SELECT count(*) AS n FROM sales WHERE 1 / (id - 7) > 0)
SELECT CASE WHEN id < 0 THEN (SELECT n FROM bad) END FROM accounts;
WITH bad AS (SELECT max(id * 2147483647) AS n FROM sales)
SELECT CASE WHEN id < 0 THEN (SELECT n FROM bad) END, CASE WHEN id < -1 THEN (SELECT n + 1 FROM bad) END FROM accounts;
WITH bad AS MATERIALIZED (SELECT max(1 / (id - 7)) FROM sales), worse AS (SELECT * FROM bad)
SELECT count(*) FROM accounts, stock;
SELECT CASE WHEN id > 0 THEN (SELECT max(id * 2147483647) FROM sales) END FROM accounts;

BEGIN;
CREATE VIEW failing AS SELECT kind, count(*) AS n FROM sales WHERE 1 / (id - 7) > 0 GROUP BY 1;
SELECT CASE WHEN id < 0 THEN (SELECT max(n) FROM failing) END FROM accounts;
UPDATE stock SET qty = CASE WHEN qty < 0 THEN (SELECT count(*) FROM sales WHERE 1 / (id - 7) > 0) ELSE 1 END;
UPDATE stock SET qty = CASE WHEN qty > 0 THEN 2 WHEN EXISTS (SELECT FROM sales WHERE 1 / (id - 7) > 5) THEN 3 END;
DELETE FROM stock WHERE CASE WHEN qty < 0 THEN qty < (SELECT max(id * 2147483647) FROM sales) END;
ROLLBACK;

-- A correlated subquery that GROUP BY repeats
SELECT (SELECT name FROM kinds k WHERE k.id = s.kind), count(*) FROM sales s
GROUP BY (SELECT name FROM kinds k WHERE k.id = s.kind);
SELECT (SELECT tier FROM accounts a WHERE a.id = s.account), count(*) FROM sales s
GROUP BY (SELECT tier FROM accounts a WHERE a.id = s.account);
SELECT (SELECT max(qty) FROM stock t WHERE t.account = s.kind), count(*) FROM sales s
GROUP BY (SELECT max(qty) FROM stock t WHERE t.account = s.kind);
SELECT (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1), array_agg(id ORDER BY id) FROM sales s
GROUP BY (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1);
SELECT (SELECT count(*) FROM flags WHERE level = s.kind), sum(qty) FROM sales s
GROUP BY (SELECT count(*) FROM flags WHERE level = s.kind);
SELECT EXISTS (SELECT FROM lines l WHERE l.part = s.id), count(*) FROM sales s
GROUP BY EXISTS (SELECT FROM lines l WHERE l.part = s.id) ORDER BY EXISTS (SELECT FROM lines l WHERE l.part = s.id);
SELECT (SELECT count(*) FROM sales s WHERE s.kind = k.id), count(*) FROM kinds k
GROUP BY (SELECT count(*) FROM sales s WHERE s.kind = k.id) HAVING (SELECT count(*) FROM sales s WHERE s.kind = k.id) > 0;
SELECT (SELECT count(*) FROM big_sales b WHERE b.id = f.level) + 1, count(*) FROM flags f
GROUP BY ROLLUP ((SELECT count(*) FROM big_sales b WHERE b.id = f.level));
SELECT (SELECT sales FROM by_kind b WHERE b.kind = v.pages), count(*) FROM visits v
GROUP BY (SELECT sales FROM by_kind b WHERE b.kind = v.pages);
SELECT (SELECT name FROM kinds k WHERE k.id = s.kind), array_agg(id ORDER BY id) FROM sales s
GROUP BY (SELECT name FROM kinds k WHERE k.id = s.kind);
SELECT (SELECT sum(qty) FROM lines WHERE part = p.id), count(*) FROM parts p
GROUP BY (SELECT sum(qty) FROM lines WHERE part = p.id);
SELECT (SELECT size FROM parts p WHERE p.id = l.part), count(*) FROM lines l
GROUP BY (SELECT size FROM parts p WHERE p.id = l.part);
SELECT (SELECT count(*) FROM visits v WHERE v.account = a.id AND v.kind > 1), count(*) FROM accounts a, flags f
GROUP BY (SELECT count(*) FROM visits v WHERE v.account = a.id AND v.kind > 1), f.name;
SELECT s.kind + (SELECT max(qty) FROM stock), count(*) FROM sales s GROUP BY s.kind + (SELECT max(qty) FROM stock);
SELECT n, c FROM (SELECT (SELECT min(qty) FROM stock t WHERE t.account = s.qty) AS n, count(*) AS c FROM sales s
  GROUP BY (SELECT min(qty) FROM stock t WHERE t.account = s.qty)) g JOIN flags ON level = n;
SELECT (SELECT count(*) FROM stock t WHERE t.qty < s.qty), count(*) FROM sales s GROUP BY 1
ORDER BY (SELECT count(*) FROM stock t WHERE t.qty < s.qty);
SELECT DISTINCT (SELECT count(*) FROM stock t WHERE t.qty = s.qty) FROM sales s
ORDER BY (SELECT count(*) FROM stock t WHERE t.qty = s.qty);
SELECT (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1), sum(id) FROM sales s
GROUP BY (select max(t.qty) from stock t where t.kind = s.kind and t.qty > 1);
SELECT DISTINCT (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1) FROM sales s
ORDER BY (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1);
SELECT DISTINCT ON ((SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1)) id FROM sales s
ORDER BY (SELECT max(t.qty) FROM stock t WHERE t.kind = s.kind AND t.qty > 1), id;
SELECT (SELECT count(*) FROM stock t TABLESAMPLE bernoulli (100) WHERE t.qty = s.qty), count(*) FROM sales s
GROUP BY (SELECT count(*) FROM stock t TABLESAMPLE bernoulli (100) WHERE t.qty = s.qty);
SELECT qty IN (SELECT t.qty FROM stock t WHERE t.kind = s.kind AND t.qty > 1), array_agg(id ORDER BY id) FROM sales s
GROUP BY qty IN (SELECT t.qty FROM stock t WHERE t.kind = s.kind AND t.qty > 1);

-- A prepared statement keeps the first reading of its strings
SET TIME ZONE 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
PREPARE early AS SELECT count(*), timestamptz '2026-01-03 12:00', '02/01/2026'::date FROM sales WHERE sold < '04/01/2026 05:00';
PREPARE one (int) AS SELECT id, '13/01/2026'::date, concat('01/02', 1) FROM sales WHERE account = $1 AND sold > '2026-01-04 23:00';
PREPARE kinds AS SELECT '{01/02/2026}'::date[], '[2026-01-01, 2026-01-02)'::tstzrange, timetz '10:00', interval '1' day,
  interval '-1 2:00', '01/02/2026'::text::date, '01/02/2026', 'a\1', '{NULL}'::text[];
PREPARE grouped AS SELECT day < '02/01/2026', count(*) FROM readings GROUP BY day < '02/01/2026';
PREPARE adding AS INSERT INTO readings VALUES (1, '03/02/2026', 1), (4, '04/02/2026', 2) RETURNING day;
SET TIME ZONE 'America/Lima';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = sql_standard;
SET escape_string_warning = off;
SET standard_conforming_strings = off;
EXECUTE early;
EXECUTE one (2);
BEGIN;
EXECUTE kinds;
EXECUTE grouped;
EXECUTE adding;
SET LOCAL TIME ZONE 'UTC';
EXECUTE early;
ROLLBACK;
SET standard_conforming_strings = on;
EXECUTE early;
SET search_path = public, archive;
EXECUTE early;
