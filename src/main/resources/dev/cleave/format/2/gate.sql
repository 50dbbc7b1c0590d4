-- The gate is only ever locked. It is a view so that no VACUUM or ANALYZE locks it too.
CREATE VIEW cleave.gate AS SELECT;

-- A random number that each commit across nodes replaces. A counter could show the same value twice after a crash.
CREATE SEQUENCE cleave.stamp MINVALUE -9223372036854775808;
SELECT setval('cleave.stamp', uuid_hash_extended(gen_random_uuid(), 0));
