-- Broadcasts, on every side of every join
SELECT s.id, t.qty FROM sales s JOIN stock t ON t.qty = s.qty WHERE t.account > 2;
SELECT s.id, t.qty FROM sales s LEFT JOIN stock t ON t.qty = s.qty AND t.account > 8;
SELECT s.id, t.qty FROM sales s RIGHT JOIN stock t ON t.qty = s.qty AND t.account > 8 AND s.id < 9;
SELECT s.id, t.qty FROM sales s FULL JOIN stock t ON t.kind = s.kind AND t.account > 8;
SELECT f.name, count(l.id) FROM flags f LEFT JOIN lines l ON l.qty = f.level GROUP BY 1;
SELECT f.name, count(*) FROM lines l LEFT JOIN flags f ON l.qty = f.level GROUP BY 1;
SELECT f.name, f.level, sum(l.qty) FROM lines l JOIN flags f ON l.part = f.level GROUP BY f.name;
SELECT l.id, f FROM lines l JOIN flags f ON l.part = f.level ORDER BY 1, 2 LIMIT 3;
SELECT count(*) FROM lines WHERE part NOT IN (SELECT kind FROM stock);
SELECT count(*) FROM lines WHERE part NOT IN (SELECT kind FROM stock WHERE kind > 0);
SELECT count(*) FROM lines WHERE (part IN (SELECT kind FROM stock)) IS NULL;
SELECT a.id, a.name, a.tag FROM lines l JOIN accounts a ON a.id = l.part ORDER BY a.name, a.id LIMIT 9;
SELECT count(*) FROM lines l, parts p
WHERE (p.id = l.part AND p.size = 1 AND l.qty < 5) OR (p.id = l.part AND p.brand = 'brand 2' AND l.qty > 5);
SELECT count(*) FROM lines l LEFT JOIN parts p ON p.id = l.part WHERE (p.size IS NULL AND l.qty = 1) OR (p.size = 2 AND l.qty = 2);

BEGIN;
CREATE TEMP TABLE wanted (part int, why label);
INSERT INTO wanted VALUES (7, 'a'), (7, 'b'), (21, NULL), (NULL, 'c');
SELECT why, pg_typeof(why)::text, count(*) FROM lines JOIN wanted USING (part) GROUP BY 1;
SELECT w::text, l.id FROM lines l JOIN wanted w USING (part);
SELECT why, count(p.id) FROM wanted w LEFT JOIN parts p ON p.id = w.part GROUP BY 1;
WITH w AS (SELECT part FROM wanted), top AS (SELECT max(part) FROM w) SELECT id FROM lines, top WHERE part = max;
ROLLBACK;

-- Repartitioning
SELECT n, count(*) FROM (
  SELECT p.id, count(l.id) FROM parts p LEFT JOIN lines l ON l.part = p.id AND l.qty > 3 GROUP BY p.id) c (id, n) GROUP BY n;
SELECT count(*) FROM parts p WHERE NOT EXISTS (SELECT FROM lines WHERE part = p.id AND qty > 8);
SELECT count(*) FROM parts p WHERE id IN (SELECT part FROM lines WHERE qty > 8);
SELECT count(*), sum(l.qty) FROM lines l JOIN returns r USING (batch);
SELECT r.reason, count(*), count(r.batch) FROM lines l LEFT JOIN returns r ON r.batch = l.batch GROUP BY 1;
SELECT l.id FROM lines l WHERE NOT EXISTS (SELECT FROM returns r WHERE r.batch = l.batch) ORDER BY 1 LIMIT 20;
SELECT l.batch, count(*) FROM lines l JOIN returns r USING (batch) WHERE l.batch IN (3, 12, 15) GROUP BY 1;
SELECT array_agg(l.id ORDER BY l.id) FROM parts p JOIN lines l ON l.part = p.id WHERE p.size < 6;
SELECT f.name, count(l.id) FROM flags f LEFT JOIN lines l ON l.account = f.level GROUP BY f.name;
SELECT k.id, (SELECT sum(qty) FROM lines WHERE account = k.id) FROM kinds k WHERE rate > 2;
SELECT * FROM stock t WHERE NOT EXISTS (SELECT FROM lines WHERE account = t.account AND qty = t.qty);
SELECT t.qty, count(*), count(a.id) FROM stock t LEFT JOIN lines l ON l.account = t.account AND l.account = 2
  LEFT JOIN accounts a ON a.id = l.account GROUP BY 1;

-- Semi-joins and correlated subqueries
SELECT sum(l.qty) FROM lines l, parts p
WHERE p.id = l.part AND p.brand = 'brand 7' AND l.qty < (SELECT avg(qty) FROM lines WHERE part = p.id);
SELECT id, (SELECT count(*) FROM lines WHERE part = p.id) FROM parts p WHERE brand = 'brand 14';
SELECT id, (SELECT max(id) FROM lines WHERE part = p.id AND batch = p.size) FROM parts p;
SELECT l.id, (SELECT ROW(weight, tags, brand) FROM parts WHERE id = l.part)::text FROM lines l WHERE account IN (1, 2, 3);
SELECT p.id, top.id FROM parts p, LATERAL (SELECT id FROM lines WHERE part = p.id ORDER BY id DESC LIMIT 2) top WHERE p.size = 1;
SELECT id FROM parts p WHERE size = 3 OR EXISTS (SELECT FROM lines WHERE part = p.id AND qty = 1);
SELECT name, (SELECT count(*) FROM sales WHERE note = f.name) FROM flags f;
SELECT (SELECT count(*) FROM stock t WHERE t.qty = s.qty), count(*) FROM sales s GROUP BY (SELECT count(*) FROM stock t WHERE t.qty = s.qty);
SET extra_float_digits = -3;
SELECT l.id, (SELECT weight * 7 = id FROM parts WHERE id = l.part) FROM lines l WHERE account IN (1, 2, 3);
RESET extra_float_digits;

-- Pieces
SELECT id FROM sales WHERE amount > (SELECT avg(amount) FROM sales);
SELECT part, sum(qty) FROM lines GROUP BY 1 HAVING sum(qty) > (SELECT sum(qty) * 0.0013 FROM lines);
WITH totals AS (SELECT kind, sum(amount) AS total FROM sales GROUP BY kind)
SELECT k.name, total FROM kinds k JOIN totals t ON t.kind = k.id WHERE total = (SELECT max(total) FROM totals);
WITH big AS (SELECT * FROM sales WHERE amount > 20), totals AS (SELECT kind, count(*) FROM big GROUP BY 1)
SELECT * FROM totals JOIN flags ON level = kind;
SELECT * FROM (SELECT * FROM parts ORDER BY weight DESC LIMIT 3) p, (SELECT DISTINCT scores FROM accounts) a;
SELECT * FROM by_kind a JOIN by_kind b ON a.sales < b.sales;
SELECT ARRAY(SELECT id FROM sales ORDER BY amount DESC, id LIMIT 5), EXISTS (SELECT FROM stock WHERE qty = 4), EXISTS (SELECT FROM stock WHERE qty = 9);
SELECT (SELECT array_agg(id ORDER BY id) FROM sales), (SELECT ROW(min(id), max(id)) FROM sales)::text;
SELECT * FROM (SELECT max(name) AS name, min(tag) FROM accounts GROUP BY tier) m ORDER BY name, min;
SELECT max(qty) FROM sales UNION ALL SELECT count(*) FROM stock UNION ALL SELECT NULL FROM visits GROUP BY kind;
SELECT DISTINCT tier FROM accounts EXCEPT SELECT 'gold' FROM sales LIMIT 9;
SELECT account, NULL FROM sales WHERE account = 2 UNION ALL SELECT kind, qty FROM stock;
WITH s AS (SELECT account FROM sales) SELECT id FROM accounts WHERE id IN (TABLE s) UNION ALL SELECT kind FROM stock WHERE kind IN (TABLE s);
SELECT id FROM sales WHERE kind IN (SELECT id FROM kinds ORDER BY rate DESC LIMIT 2);
SELECT (SELECT count(*) FROM (SELECT DISTINCT a.* FROM stock) d) FROM kinds a;
SELECT (SELECT count(*) FROM sales WHERE qty = n) FROM generate_series(1, 3) n;
SELECT (SELECT count(*) FROM sales WHERE qty = x) FROM json_to_recordset('[{"x": 1}]') AS r (x int);
WITH RECURSIVE up AS (SELECT min(id) AS n FROM sales UNION ALL SELECT n + 1 FROM up WHERE n < (SELECT max(qty) FROM stock)) TABLE up;
BEGIN;
UPDATE lines SET part = (SELECT (random() * 1e9)::int), batch = (SELECT (random() * 1e9)::int) WHERE id < 9;
SELECT count(DISTINCT part), count(*) FILTER (WHERE part = batch) FROM lines WHERE id < 9;
ROLLBACK;

-- What PostgreSQL would not evaluate raises no error.
SELECT id, CASE WHEN id < 0 THEN (SELECT sum(1 / (qty - 1)) FROM stock) END FROM sales;
SELECT id, CASE WHEN id < 0 THEN (SELECT qty FROM stock) END FROM sales;
SELECT kind FROM (SELECT kind, 1 / (count(*) - count(*)) FROM sales GROUP BY kind) g;
SELECT * FROM (SELECT qty, 12 / qty FROM stock GROUP BY qty) g WHERE qty > 0;
SELECT EXISTS (SELECT 1 / (qty - qty) FROM stock);
SELECT count(DISTINCT r) FROM sales, (SELECT random() AS r) once;
SELECT (SELECT qty FROM stock) FROM sales;
SELECT id, CASE WHEN id < 0 THEN (SELECT count(*) FROM stock WHERE 1 / qty > 0) END FROM sales;
SELECT id FROM sales WHERE id > 0 OR EXISTS (SELECT FROM stock WHERE 1 / qty > 0);
SELECT * FROM (SELECT kind, sum(account) / min(qty) AS share, min(qty) FROM stock GROUP BY 1) g WHERE min > 0;
SELECT * FROM (SELECT s.kind + 1, 100 / sum(qty) FROM sales s GROUP BY kind+1 HAVING count(*) > 5 ORDER BY 2, max(id) LIMIT 3) g;
SELECT id FROM sales WHERE id < 0 AND qty > (SELECT count(*) / count(*) FROM stock WHERE qty > 9);

BEGIN;
CREATE ROLE buyer;
GRANT SELECT ON parts, flags TO buyer;
GRANT SELECT (part, qty) ON lines TO buyer;
ALTER TABLE parts ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON parts USING (size < 3);
CREATE VIEW cheap WITH (security_barrier) AS SELECT account, id, batch FROM lines WHERE batch > 0;
GRANT SELECT ON cheap TO buyer;
SET LOCAL ROLE buyer;
SELECT count(*) FROM parts p JOIN flags ON level = size;
SELECT count(*) FROM parts p JOIN cheap c ON c.id = p.id WHERE 10 / batch > 0;
SELECT count(*) FROM parts p WHERE EXISTS (SELECT * FROM lines WHERE part = p.id);
ROLLBACK;

SET client_encoding = 'LATIN1';
SELECT count(*) FROM handles h WHERE EXISTS (SELECT * FROM sales WHERE note = h.name);
SELECT count(*) FROM returns r JOIN parts p ON p.brand = r.reason;
SELECT count(*) FROM parts p WHERE NOT EXISTS (SELECT * FROM lines WHERE part = p.id);
SELECT kind, count(*) FROM sales JOIN stock USING (kind) WHERE kind = 2 GROUP BY 1;

-- A subquery that is correlated with groups
SELECT s.qty, (SELECT count(*) FROM stock t WHERE t.qty = s.qty) FROM sales s GROUP BY ROLLUP (s.qty);
SELECT s.qty, count(*) FROM sales s GROUP BY 1 HAVING (SELECT max(t.account) FROM stock t WHERE t.qty = s.qty) > 5;

-- Pieces that have a WITH of their own, and those of a query that locks
WITH w AS (SELECT * FROM stock)
SELECT id FROM sales WHERE qty = ANY (ARRAY((WITH v AS (SELECT qty FROM w) SELECT qty FROM v ORDER BY 1 DESC LIMIT 9)));
SELECT id FROM sales WHERE qty IN (SELECT qty::smallint FROM stock ORDER BY 1 LIMIT 9) FOR UPDATE;
SELECT id FROM sales s
WHERE qty IN (SELECT qty FROM stock WHERE kind = s.kind UNION ALL SELECT id FROM kinds ORDER BY 1 LIMIT 3) FOR UPDATE;
