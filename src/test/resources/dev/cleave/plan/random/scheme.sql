CREATE TABLE $s_heap (k $type, a int, b int, t text CHECK ($regions));
CREATE TABLE $s_keyed (k int, a int, b int, t text, PRIMARY KEY ($primary));
CREATE VIEW $s_some AS SELECT * FROM $s_heap WHERE b > 0;
CREATE VIEW $s_by_key AS SELECT k, a, count(*) AS b, t FROM $s_heap GROUP BY k, a, t;
CREATE VIEW $s_by_b AS SELECT max(k) AS k, count(a) AS a, b, min(t) AS t FROM $s_keyed GROUP BY b;
CREATE VIEW $s_joined AS SELECT x.k, x.a, y.b, x.t FROM $s_keyed x LEFT JOIN $s_heap y USING ($key) WHERE x.b < 2;
