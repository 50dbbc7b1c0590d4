SET timezone = 'America/Sao_Paulo';
SET datestyle = 'SQL, DMY';
SELECT * FROM logs WHERE at < '31/01/2026 21:00';
SELECT * FROM logs WHERE at BETWEEN'01/02/2026'AND'28/02/2026 23:00' ORDER BY at DESC LIMIT 5;
SELECT count(*), max(at) FROM logs WHERE at >= date '2026-02-28' + 1;
SELECT * FROM logs WHERE at = ANY ('{25/01/2026 08:00,NULL}');
SELECT n FROM logs WHERE at > now() + interval '1 year';
SELECT n FROM logs WHERE at > '01/31/2026';

-- What ends up on one node may do anything.
BEGIN;
WITH gone AS (DELETE FROM logs WHERE at < date '2026-01-27' + 1 RETURNING n) SELECT sum(n) FROM gone;
SELECT ctid IS NULL, n FROM logs WHERE at > date '2026-03-05' + 1 FOR UPDATE;
DECLARE late CURSOR FOR SELECT n FROM logs WHERE at > 'March 3 2026' ORDER BY n;
FETCH 3 FROM late;
UPDATE pairs SET n = n + 100 WHERE a = 0 + 1 AND b = 3 - 2 RETURNING *;
SELECT * FROM logs;
ROLLBACK;

-- The words for the present mean the transaction's time on every node.
BEGIN;
UPDATE logs SET n = n WHERE at = '2026-02-02 06:00Z';
INSERT INTO logs VALUES (now(), 500), (current_date, 501);
SELECT n FROM logs WHERE at = 'now';
SELECT n FROM logs WHERE at = 'now'::timestamptz - interval '0' OR at = 'today';
SELECT n FROM logs WHERE at BETWEEN now() AND now();
ROLLBACK;

-- A question that fails is not the client's failure.
SELECT * FROM pairs WHERE false AND a = 1 / 0 AND b = 1;
BEGIN;
INSERT INTO pairs VALUES (1, 1, 500);
SAVEPOINT cleave_ask;
SELECT * FROM pairs WHERE n = 500 OR (false AND a = 1 / 0);
DELETE FROM pairs WHERE 1 = 0 AND a = 1 / 0 AND b = 1;
SELECT * FROM pairs WHERE a = 2 - 1 AND b = 1;
SELECT * FROM pairs WHERE a = 1 / 0 AND b = 1;
ROLLBACK TO cleave_ask;
SELECT * FROM pairs WHERE a = 2 - 1 AND b = 1;
ROLLBACK;

BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL app.since = '2026-03-04';
SELECT n FROM logs WHERE at >= current_setting('app.since')::timestamptz;
SELECT count(*) FROM logs WHERE at >= current_setting('app.since')::timestamptz + '1 day';
COMMIT;

SELECT n FROM words WHERE word = current_user;
SELECT n FROM words WHERE word >= 'z' || '\';
SELECT n FROM words WHERE word LIKE 'it''' || '%';
SET client_encoding = 'LATIN1';
SET standard_conforming_strings = off;
SELECT n FROM words WHERE word = chr(8364);

PREPARE since (date, int) AS SELECT n FROM logs WHERE at >= $1 + $2;
EXECUTE since('2026-03-01', 9);
COPY (SELECT n FROM logs WHERE at > date '2026-03-09' + 1 ORDER BY n) TO STDOUT;
CREATE TEMP TABLE early AS SELECT n FROM logs WHERE at < '2026-01-27';
TABLE early;

-- Equalities with columns of different rows do not join two tables on their keys.
WITH w AS (SELECT * FROM twins)
  SELECT p.n, x.n, y.n FROM pairs p, w x, w y WHERE p.a = x.a AND p.b = y.b;
SELECT * FROM (SELECT p.b, t.b AS other, count(*) OVER (PARTITION BY p.b) FROM pairs p JOIN twins t USING (a)
               WHERE (t.a, t.b) IN ((1, 3), (2, 2), (0, 4), (0, 3), (1, 2))) q WHERE b = other;

-- One value meets columns of different types.
SELECT l.n, s.n FROM logs l, stays s WHERE date '2026-02-10' + 1 BETWEEN l.at AND s.day;
SELECT l.n, s.n FROM logs l, stays s WHERE timestamptz '2026-02-10Z' + '1h' BETWEEN SYMMETRIC s.day AND l.at;
SELECT n FROM stays WHERE 'Feb 10 2026 23:00' BETWEEN day AND at;
SELECT n FROM stays WHERE 'Feb 10 2026 23:00' BETWEEN at AND day;
SELECT n FROM logs WHERE '2026-02-10 12:00' BETWEEN at AND at::date + 9;
SELECT n FROM logs WHERE ('2026-02-10 12:00', 0) BETWEEN (at, n) AND (at::date + 9, n);

-- Drivers write casts on LIMIT and OFFSET.
SELECT at FROM logs ORDER BY at DESC LIMIT 5::integer OFFSET ('2'::int8);
SELECT at FROM logs ORDER BY at LIMIT NULL::int8 OFFSET NULL::int;
SELECT at FROM logs ORDER BY at LIMIT B'101'::int;
SELECT at FROM logs ORDER BY at LIMIT 70000::smallint;
