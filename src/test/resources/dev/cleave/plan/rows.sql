INSERT INTO kinds SELECT i, 'kind ' || i, i * 1.25 FROM generate_series(1, 5) i;
INSERT INTO flags VALUES ('a', 1), ('B', 2), ('c', 2), ('d', NULL);
INSERT INTO accounts
  SELECT i, (ARRAY['a', 'B', 'c', 'Ä', NULL])[i % 5 + 1], (enum_range(NULL::tier))[i % 4], 'tag ' || i % 3,
         CASE WHEN i % 4 > 0 THEN ARRAY[i, NULL, i % 3] END, json_build_object('n', i)
  FROM generate_series(1, 12) i;
INSERT INTO sales
  SELECT i * 7 % 10 + 1, i, nullif(i * 5 % 6, 0), nullif(i % 7, 0), nullif(i * 37 % 101, 10) + 0.25,
         (ARRAY['a', 'B', 'c', NULL])[i % 4 + 1], timestamptz '2026-01-01Z' + i % 9 * interval '31 hours'
  FROM generate_series(1, 40) i;
INSERT INTO visits SELECT nullif(i * 5 % 14, 3), i % 6, nullif(i % 4, 3) FROM generate_series(1, 24) i;
INSERT INTO stock SELECT nullif(i % 7, 0), nullif(i * 3 % 11, 6), i % 5 FROM generate_series(1, 18) i;
INSERT INTO readings SELECT i % 6, date '2025-12-25' + i, i FROM generate_series(1, 14) i;
INSERT INTO handles VALUES ('ann', 1), ('bo    ', 2), ('cy        ', 3), ('NULL', 4), ('"\', 5), ('', 6);
INSERT INTO drafts VALUES (1, 'a'), (2, 'b');
INSERT INTO archive.sales VALUES (1, 1), (2, 2);
