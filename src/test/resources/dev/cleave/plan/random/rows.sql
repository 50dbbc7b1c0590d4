-- Few values, so that joins on any columns find partners, but not for every row.
INSERT INTO $s_heap
SELECT * FROM (
  SELECT nullif((i * 7 + $n) % 11, 10), nullif((i * 3 + i / 5) % 6, 5), nullif((i + $n) % 7, 6), (ARRAY['DE', 'US', 'fr', 'DE', NULL])[i % 5 + 1]
  FROM unnest('{1,2,3,3,4,5,6,7,8,9,10,11,12,12,13,14,15,16,17,18,19,20}'::int[]) i) r (k, a, b, t)
WHERE $regions;
INSERT INTO $s_keyed
SELECT (i * 2 + $n) % 9 + 1, (i + i / 4) % 5, i / 6, (ARRAY['US', 'DE', 'fr', 'DE'])[i % 4 + 1] FROM generate_series(0, 17) i;
