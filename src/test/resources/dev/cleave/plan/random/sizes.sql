-- Has a node take some tables for large, so that the planner has reasons for each of its ways to join.
ANALYZE;
UPDATE pg_class SET reltuples = reltuples * 3000
WHERE relname ~ '^(hash|ring|range|list|pair)_heap$|^(hash|salt|range|step)_keyed$' AND reltuples > 0;
UPDATE pg_statistic SET stadistinct = -0.5 WHERE starelid IN (SELECT oid FROM pg_class WHERE relname ~ '_(heap|keyed)$');
