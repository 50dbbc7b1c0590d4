TRUNCATE users, names, events, notes
INSERT INTO users VALUES (1, $H, 'a'), (2, $2, 'b'), (3, $3, NULL) ON CONFLICT DO NOTHING RETURNING *
INSERT INTO users VALUES (4, $3, 'a') ON CONFLICT DO NOTHING RETURNING *
INSERT INTO users VALUES (2, $3, 'c') ON CONFLICT DO NOTHING
INSERT INTO users VALUES (4, $3, 'b') ON CONFLICT (email) DO NOTHING
INSERT INTO users VALUES (2, $3, 'c') ON CONFLICT (email) DO NOTHING
INSERT INTO users VALUES (1, $3, 'b') ON CONFLICT (email) DO UPDATE SET n = users.n + 1 RETURNING *
INSERT INTO users VALUES (9, $3, 'b') ON CONFLICT (k, id) DO NOTHING
INSERT INTO users AS u VALUES (2, $H, 'z') ON CONFLICT ON CONSTRAINT users_pkey DO UPDATE SET email = excluded.email WHERE u.n > 0 RETURNING *
INSERT INTO users VALUES (2, $H, 'y') ON CONFLICT (id) DO UPDATE SET email = excluded.email WHERE false RETURNING *
INSERT INTO users VALUES (2, $3, 'y') ON CONFLICT (id) DO UPDATE SET k = excluded.k, email = excluded.email RETURNING *
INSERT INTO users VALUES (2, $2, 'a') ON CONFLICT (id) DO UPDATE SET email = excluded.email
INSERT INTO users VALUES (7, $2, 'y') ON CONFLICT (email) DO UPDATE SET email = 'a'
INSERT INTO users VALUES (5, $3, 'd'), (6, $H, 'd'), (6, $2, 'e'), (7, $2, NULL), (8, $H, NULL), (5, $H, 'f') ON CONFLICT DO NOTHING
INSERT INTO users VALUES (10, $3, 'g'), (11, $H, 'g') ON CONFLICT (email) DO UPDATE SET n = 1
INSERT INTO users VALUES (12, $3, 'h'), (1, $2, 'i'), (13, $H, 'j'), (2, $H, 'k') ON CONFLICT (id) DO UPDATE SET n = 5 RETURNING *
INSERT INTO users VALUES (14, $2, 'a'), (15, $3, 'a') ON CONFLICT (email) DO UPDATE SET email = 'was a'
INSERT INTO users SELECT i, i, 'm' || i % 9 FROM generate_series(1, 40) i ON CONFLICT DO NOTHING
INSERT INTO users SELECT id + 100, k + 1, email FROM users WHERE email IS NOT NULL ORDER BY id ON CONFLICT (email) DO UPDATE SET n = excluded.id RETURNING *
INSERT INTO users SELECT 1, 1 WHERE false ON CONFLICT DO NOTHING
INSERT INTO users VALUES (50, $2, repeat('x', 41)) ON CONFLICT DO NOTHING
INSERT INTO users VALUES (50, $2, 'n') ON CONFLICT (n) DO NOTHING
WITH added AS (INSERT INTO users VALUES (60, $3, 'm1'), (61, $2, 'new') ON CONFLICT (email) DO NOTHING RETURNING id) SELECT id FROM added UNION SELECT id FROM users WHERE email = 'm1' ORDER BY 1
BEGIN; INSERT INTO users VALUES (70, $2, 'own'); INSERT INTO users VALUES (71, $3, 'own') ON CONFLICT (email) DO UPDATE SET n = 7 RETURNING *; COMMIT
BEGIN; SAVEPOINT s; INSERT INTO users VALUES (70, $3, 'other') ON CONFLICT (email) DO NOTHING
ROLLBACK TO s; INSERT INTO users VALUES (72, $3, 'other') ON CONFLICT (email) DO NOTHING; COMMIT
BEGIN; SAVEPOINT s; INSERT INTO users VALUES (73, NULL, 'null') ON CONFLICT (email) DO NOTHING
ROLLBACK TO s; COMMIT
BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO users VALUES (74, $H, 'own') ON CONFLICT (email) DO UPDATE SET n = 8 RETURNING *; COMMIT
BEGIN; SET LOCAL ROLE reader; INSERT INTO users VALUES (76, $H, 'own') ON CONFLICT (email) DO UPDATE SET n = 9 RETURNING *; INSERT INTO users VALUES (76, $H, 'new') ON CONFLICT DO NOTHING; COMMIT
SET LOCAL ROLE reader; INSERT INTO users VALUES (76, $H, 'new') ON CONFLICT (email) DO UPDATE SET n = 9
PREPARE upsert AS INSERT INTO users VALUES ($1::int, $H, 'own') ON CONFLICT (email) DO UPDATE SET n = $1::int RETURNING *; EXECUTE upsert(80)
SELECT * FROM users ORDER BY id
INSERT INTO serials (k, code) VALUES ($H, md5('a')::uuid), ($2, md5('a')::uuid), ($3, md5('b')::uuid) ON CONFLICT DO NOTHING
INSERT INTO serials (k, code) VALUES ($2, md5('b')::uuid) ON CONFLICT (code) DO UPDATE SET at = now() RETURNING k, code, at = now()
INSERT INTO names VALUES ($H, 'Ann'), ($2, 'Bo')
INSERT INTO names VALUES ($3, 'ANN'), ($3, 'bo') ON CONFLICT (lower(name)) WHERE NOT gone DO UPDATE SET n = 1 RETURNING *
INSERT INTO names VALUES ($3, 'ANN', true) ON CONFLICT (lower(name)) WHERE gone = false DO NOTHING RETURNING *
INSERT INTO names VALUES ($3, 'ANN') ON CONFLICT (lower(name)) DO NOTHING
INSERT INTO names VALUES ($3, 'aNN') ON CONFLICT DO NOTHING
INSERT INTO odd VALUES ($H, 1, 'low', NULL, 0.1), ($2, 2.5, NULL, '2026-02-01', 0)
SET LOCAL datestyle = 'SQL, DMY'; SET LOCAL extra_float_digits = -10; INSERT INTO odd VALUES ($3, 1.001, NULL, NULL, NULL), ($3, 2.50, NULL, '01/02/2026', NULL), ($3, 7, 'low', NULL, NULL), ($3, 8, NULL, NULL, '-0'), ($3, 9, 'high', NULL, 0.1000000001), ($2, 9.0, NULL, NULL, NULL) ON CONFLICT DO NOTHING
INSERT INTO odd (k, day, amount) VALUES ($3, NULL, 1) ON CONFLICT (day, amount) DO UPDATE SET n = 1
SELECT * FROM odd ORDER BY amount
INSERT INTO events VALUES ($H, 1, 25), ($2, 1, 26)
INSERT INTO events VALUES ($3, 1, 26), ($3, 2, 25), ($3, 1, 25) ON CONFLICT ON CONSTRAINT one_event DO UPDATE SET n = 1 RETURNING *
INSERT INTO events_26 VALUES ($H, 1, 26) ON CONFLICT (year, id) DO UPDATE SET n = 2 RETURNING *
INSERT INTO notes VALUES ($H, 1, 'A'), ($2, 2, 'B') ON CONFLICT DO NOTHING
INSERT INTO notes VALUES ($3, 3, 'a'), ($2, 4, 'B') ON CONFLICT (tag) DO NOTHING
SELECT * FROM notes ORDER BY id
