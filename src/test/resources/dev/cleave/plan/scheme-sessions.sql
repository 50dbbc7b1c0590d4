-- Each session runs against every table of schemes.sql, in the place of "$t".
BEGIN;
INSERT INTO $t VALUES ('DE', 1, '2026-01-05Z', '2026-01-01', 'a', 101), ('US', 45, '2026-04-20 01:00+02', NULL, 'ÿ', 102),
  ('FR', NULL, NULL, '2026-01-03', NULL, 103) RETURNING *;
INSERT INTO $t (n) VALUES (104), (105) RETURNING *;
INSERT INTO $t DEFAULT VALUES RETURNING *;
INSERT INTO $t (n, at, region) VALUES (106, DEFAULT, 'JP'), (107, '2026-01-31 23:59:59.6Z', DEFAULT) RETURNING *;
INSERT INTO $t VALUES ('US    ', 3 * 8 + 1, timestamptz '2026-02-01Z' + interval '1 month', 'Jan 2 2026', lower('AB'), 108),
  (upper('de'), 20.6, 'infinity', '0044-03-15 BC', 'x' || 1, 109) RETURNING *;
INSERT INTO $t (region, id, n) VALUES ('US', 7, 110) RETURNING *;
INSERT INTO $t (id, at, name, n) SELECT id + 1, at + interval '9 days', name || 'b', n + 200 FROM $t WHERE n < 30;
INSERT INTO $t SELECT region, id, at, day, name, n + 300 FROM $t WHERE n < 30;
SELECT * FROM $t ORDER BY n;
ROLLBACK;

SET timezone = 'America/Sao_Paulo';
SET datestyle = 'SQL, DMY';
BEGIN;
INSERT INTO $t (at, day, n) VALUES ('31/01/2026 21:00', '02/01/2026', 101), ('31/01/2026 20:59:59', '1 Feb 26', 102),
  ('2026-02-28 22:00', 'epoch', 103), ('2026-03-01 08:00 Asia/Tokyo', 'J2461000', 104), ('-infinity', '20260105', 105);
INSERT INTO $t (at, day, n) VALUES ('today', 'tomorrow', 106), ('yesterday', 'today', 107);
SELECT * FROM $t WHERE n > 100 ORDER BY n;
INSERT INTO $t (at, day) VALUES ('01/31/2026', NULL), (NULL, NULL);
ROLLBACK;

SET datestyle = 'German, MDY';
BEGIN;
INSERT INTO $t (day, n) SELECT date '2026-01-02' + i, 100 + i FROM generate_series(1, 5) i RETURNING *;
INSERT INTO $t (region) VALUES ('DE'), ('USA');
ROLLBACK;

SELECT count(*), sum(n), count(DISTINCT at) FROM $t;
SELECT * FROM $t a JOIN $t b USING (region, id, at, day, name);
SELECT a.n, b.n FROM $t a LEFT JOIN $t b ON a.id = b.id AND a.n < b.n;
SELECT region, at, count(*) FROM $t GROUP BY 1, 2;
SELECT sum(n) FROM $t_whole;
SELECT count(*), sum(n) FROM $t_part WHERE region <> 'JP';
SELECT n FROM $t WHERE region = 'DE' AND id < 30 AND at >= '2026-02-01Z';

BEGIN;
UPDATE $t SET n = -n WHERE n % 3 = 0;
DELETE FROM $t_whole WHERE n % 5 = 0;
DECLARE c CURSOR FOR SELECT * FROM $t ORDER BY n;
FETCH ALL c;
ROLLBACK;

SET client_encoding = 'WIN1252';
SELECT name, n FROM $t ORDER BY name, n LIMIT 75;
SELECT name, n FROM $t ORDER BY name DESC NULLS LAST, n LIMIT 12;
SELECT name, n FROM $t ORDER BY name COLLATE "en-x-icu", n LIMIT 40;
