CREATE ROLE nobody; CREATE ROLE ann LOGIN PASSWORD 'pw' IN ROLE nobody;
CREATE TYPE mood AS ENUM ('good');
CREATE TABLE fixed (shop bigint PRIMARY KEY, note text UNIQUE, at timestamp, mood mood);
CREATE TABLE item (shop bigint, id int, n int, PRIMARY KEY (shop, id));
CREATE TABLE tagged (shop bigint PRIMARY KEY, tag text, n int);
CREATE TABLE rate (id int PRIMARY KEY, n int);
CREATE TABLE child (id int PRIMARY KEY, rate int REFERENCES rate ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE part (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE part_low PARTITION OF part FOR VALUES FROM (0) TO (3);
CREATE TABLE part_high PARTITION OF part DEFAULT;
CREATE TABLE ancestor (id int PRIMARY KEY, n int);
CREATE TABLE heir (PRIMARY KEY (id), code int UNIQUE) INHERITS (ancestor);
CREATE TABLE journal (id int);
CREATE TABLE expiring (until timestamptz);
CREATE TABLE secret (id int, at timestamptz);
CREATE TABLE guarded (id int PRIMARY KEY);
CREATE TABLE pass (id int PRIMARY KEY);
CREATE SCHEMA other;
CREATE TABLE other.secret AS SELECT 7 AS id, 7 AS at;
CREATE VIEW fixed_view AS SELECT shop, note FROM fixed;
CREATE VIEW item_view AS SELECT * FROM item;
CREATE VIEW recent AS SELECT * FROM fixed WHERE at > localtimestamp;
ALTER TABLE expiring ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON expiring USING (until > now());
ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON secret USING (id = current_setting('app.id')::int);
GRANT USAGE ON SCHEMA other TO ann;
GRANT SELECT ON secret, other.secret, guarded, pass TO ann;
CREATE FUNCTION twice(n int) RETURNS int STABLE RETURN 2 * n;
CREATE FUNCTION set_part(k int, v int) RETURNS void LANGUAGE sql AS 'UPDATE part SET n = v WHERE id = k';
CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE command; END';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE heir SET n = n + 1; RETURN NULL; END';
CREATE TRIGGER touch AFTER DELETE ON journal FOR EACH ROW EXECUTE FUNCTION touch();
CREATE FUNCTION shift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := 4 - NEW.id; RETURN NEW; END';
CREATE TRIGGER shift BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION shift()

CALL cleave.shard_table('fixed', 'shop', 'tenant'); CALL cleave.shard_table('item', 'shop', 'tenant');
CALL cleave.shard_table('tagged', 'shop', 'tenant'); CALL cleave.replicate_table('rate'); CALL cleave.mark_local('run')

INSERT INTO fixed SELECT g, 'ü' || g, '2020-01-01', 'good' FROM generate_series(1, 20) g;
INSERT INTO item SELECT s, i, 0 FROM generate_series(1, 20) s, generate_series(1, 2) i;
INSERT INTO tagged SELECT g, CASE g WHEN 1 THEN 'one' END, 0 FROM generate_series(1, 20) g;
INSERT INTO rate SELECT g, 0 FROM generate_series(1, 3) g;
INSERT INTO heir SELECT g, 0, g FROM generate_series(1, 3) g;
INSERT INTO secret VALUES (1, '2020-01-01 UTC'), (2, '2020-01-02 UTC');
INSERT INTO guarded VALUES (1)

CALL cleave.cache_table('fixed', '1h'); CALL cleave.cache_table('item', '1h'); CALL cleave.cache_table('rate', '1h');
CALL cleave.cache_table('child', '1h'); CALL cleave.cache_table('part', '1h'); CALL cleave.cache_table('heir', '1h');
CALL cleave.cache_table('expiring', '1h'); CALL cleave.cache_table('secret', '1h'); CALL cleave.cache_table('guarded', '1h');
CALL cleave.cache_table('pass', '1h'); CALL cleave.cache_table('tagged', '1h')

CALL cleave.create_global_index('tagged', 'tag', mode => 'async')
