-- What RandomSql names, in the schema "$s" and without constraints, so that any columns can be the key.
CREATE SCHEMA $s;
SET search_path = $s;
CREATE TABLE kinds AS SELECT generate_series(1, 5) AS id;
CREATE TABLE flags AS SELECT unnest('{1,2,2,NULL}'::int[]) AS level;
CREATE TABLE accounts AS
  SELECT i AS id, ARRAY[i, NULL, i % 3] AS scores, i % 2 AS kind, 'DE' AS region FROM generate_series(1, 12) i;
CREATE TABLE sales AS
  SELECT i * 7 % 10 + 1 AS account, i AS id, nullif(i * 5 % 6, 0) AS kind, nullif(i % 7, 0) AS qty,
         (ARRAY['DE', 'US', 'DE'])[i % 3 + 1] AS region
  FROM generate_series(1, 40) i;
CREATE TABLE visits (account int, kind int, pages int, region text DEFAULT 'US');
INSERT INTO visits
  SELECT nullif(i * 5 % 14, 3), i % 6, nullif(i % 4, 3), (ARRAY['DE', 'US'])[i % 2 + 1] FROM generate_series(1, 24) i;
CREATE TABLE stock AS SELECT nullif(i % 7, 0) AS kind, nullif(i * 3 % 11, 6) AS account, i % 5 AS qty FROM generate_series(1, 18) i;
CREATE TABLE readings AS SELECT i % 6 AS account, i AS value FROM generate_series(1, 14) i;
CREATE VIEW big_sales AS SELECT account AS buyer, id FROM sales WHERE qty > 2;
CREATE VIEW by_kind AS SELECT kind, count(*) AS sales FROM sales GROUP BY kind;
CREATE VIEW by_account AS
  SELECT a.id, count(s.id) AS sales FROM accounts a LEFT JOIN sales s ON s.account = a.id GROUP BY a.id;
