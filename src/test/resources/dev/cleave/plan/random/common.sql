CREATE TABLE replicated (k int, a int, b int, t text);
CREATE TABLE plain (k int, a int, b int, t text);

CREATE ROLE reader;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
ALTER TABLE hash_heap ENABLE ROW LEVEL SECURITY;
CREATE POLICY most ON hash_heap USING (a IS DISTINCT FROM 3);
ALTER VIEW hash_some SET (security_invoker);
ALTER VIEW hash_by_key SET (security_invoker);
ALTER VIEW hash_joined SET (security_invoker);
