-- A database with one of everything, and with dependencies that run against the usual order of creation.

CREATE ROLE app LOGIN CREATEDB CONNECTION LIMIT 20 PASSWORD 'app secret' VALID UNTIL '2999-01-01';
CREATE ROLE readers;
CREATE ROLE alice LOGIN PASSWORD 'alice secret' IN ROLE readers;
CREATE ROLE "Öd ""Role""" NOINHERIT BYPASSRLS;
GRANT readers TO app WITH ADMIN OPTION;
GRANT pg_monitor TO "Öd ""Role""";
COMMENT ON ROLE app IS 'the application';
ALTER ROLE alice SET search_path = "Öd ""Schema""", shop, "$user", public;
ALTER ROLE app SET search_path = '';
ALTER ROLE alice IN DATABASE postgres SET work_mem = '7MB';
ALTER DATABASE postgres SET app.greeting = 'it''s a = b, \ c';
ALTER DATABASE postgres OWNER TO app;
REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
GRANT TEMPORARY ON DATABASE postgres TO readers;
GRANT SET ON PARAMETER log_statement TO app;

CREATE SCHEMA shop AUTHORIZATION app;
CREATE SCHEMA "Öd ""Schema""";
GRANT USAGE ON SCHEMA shop TO readers, "Öd ""Role""";
REVOKE ALL ON SCHEMA public FROM PUBLIC;
GRANT USAGE ON SCHEMA public TO app, readers;
COMMENT ON SCHEMA public IS NULL;
CREATE EXTENSION citext;
CREATE EXTENSION btree_gist SCHEMA shop;
SET ROLE app;
CREATE EXTENSION pg_trgm VERSION '1.5';
RESET ROLE;
REVOKE EXECUTE ON FUNCTION show_trgm FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO app;

CREATE COLLATION shop.folded (PROVIDER = icu, LOCALE = 'und-u-ks-level2', DETERMINISTIC = false);
CREATE COLLATION shop.bytes FROM "C";
CREATE TYPE shop.mood AS ENUM ('sad', 'it''s \ fine');
ALTER TYPE shop.mood ADD VALUE 'grim' BEFORE 'sad';
CREATE TYPE shop.nothing AS ENUM ();
CREATE FUNCTION is_short(text) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT length($1) < 20';
CREATE FUNCTION shop.is_code(text) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT is_short($1)';
CREATE DOMAIN shop.code AS varchar(30) COLLATE "C" DEFAULT 'none' NOT NULL CHECK (shop.is_code(VALUE));
CREATE TABLE shop.units (name text);
CREATE FUNCTION shop.is_unit(text) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 IN (TABLE shop.units)';
CREATE DOMAIN shop.unit AS text CHECK (shop.is_unit(VALUE));
CREATE TABLE shop.measures (units shop.unit[], name text, fits boolean GENERATED ALWAYS AS (shop.is_code(name)) STORED);
CREATE DOMAIN shop.amount AS numeric(8, 2);
CREATE TYPE shop.address AS (street text COLLATE shop.bytes, gone int, zip shop.code, moods shop.mood[]);
ALTER TYPE shop.address DROP ATTRIBUTE gone;
CREATE TYPE shop.span AS RANGE (SUBTYPE = float8, SUBTYPE_DIFF = float8mi, MULTIRANGE_TYPE_NAME = public.spans);
CREATE TYPE shop.pair AS (a int, b text);
REVOKE USAGE ON TYPE shop.pair FROM PUBLIC;
ALTER DOMAIN shop.code OWNER TO app;
CREATE TEXT SEARCH DICTIONARY shop.plain (TEMPLATE = simple, STOPWORDS = english);
CREATE TEXT SEARCH CONFIGURATION shop.words (COPY = english);
ALTER TEXT SEARCH CONFIGURATION shop.words ALTER MAPPING FOR asciiword WITH shop.plain, english_stem;

CREATE SEQUENCE shop.tickets AS smallint INCREMENT -5 MINVALUE -900 MAXVALUE 50 START 40 CACHE 3 CYCLE;
CREATE UNLOGGED SEQUENCE shop.scratch_ids;
CREATE FUNCTION shop.next_label() RETURNS text LANGUAGE sql RETURN 'T' || nextval('shop.tickets');
CREATE TABLE shop.products (
  id serial PRIMARY KEY WITH (fillfactor = 80),
  gone text,
  name citext NOT NULL UNIQUE,
  code shop.code,
  aliases shop.code[],
  price shop.amount,
  doubled numeric GENERATED ALWAYS AS (price * 2) STORED,
  label text COLLATE shop.folded DEFAULT shop.next_label(),
  origin shop.address,
  moods shop.mood[],
  sizes spans,
  since timestamptz DEFAULT '2020-02-03 04:05+06',
  keeps interval DEFAULT '-1 day +2 hours',
  ratio float8 DEFAULT '0.30000000000000004',
  image bytea DEFAULT '\x00ff',
  words tsvector GENERATED ALWAYS AS (to_tsvector('shop.words', code)) STORED,
  CHECK (shop.is_code(label))
) WITH (fillfactor = 70, autovacuum_enabled = false, toast.autovacuum_enabled = false);
ALTER TABLE shop.products DROP COLUMN gone, ALTER image SET STORAGE EXTERNAL, ALTER label SET COMPRESSION pglz,
  ALTER price SET STATISTICS 500, ALTER price SET (n_distinct = 9), OWNER TO app;
INSERT INTO shop.products (name, aliases, price, origin, moods, sizes) VALUES
  ('Tea', '{a,b}', -1, ('Rue é', '75001', '{sad}'), '{sad,NULL}', '{[1.5,2)}'), ('Cup', NULL, 3.5, NULL, '{}', '{}');
ALTER TABLE shop.products ADD CONSTRAINT priced CHECK (price > 0) NOT VALID;
ALTER DOMAIN shop.amount ADD CONSTRAINT not_minus_one CHECK (VALUE <> -1) NOT VALID;
CREATE INDEX products_lower ON shop.products (lower(code) DESC NULLS LAST) INCLUDE (price) WHERE is_short(code);
ALTER INDEX shop.products_lower ALTER COLUMN 1 SET STATISTICS 77;
CREATE INDEX ON shop.products USING gin (code gin_trgm_ops) WITH (fastupdate = off);
ALTER TABLE shop.products CLUSTER ON products_pkey, REPLICA IDENTITY USING INDEX products_name_key;
CREATE STATISTICS shop.product_stats (ndistinct) ON code, price FROM shop.products;
ALTER STATISTICS shop.product_stats SET STATISTICS 50;
ALTER STATISTICS shop.product_stats OWNER TO app;

CREATE TABLE shop.orders (
  id bigint GENERATED ALWAYS AS IDENTITY (START 100 INCREMENT 10 CACHE 5),
  gone int,
  day date NOT NULL,
  product int REFERENCES shop.products ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
  buyer name DEFAULT current_user CHECK (buyer <> ''),
  PRIMARY KEY (id, day)
) PARTITION BY RANGE (day);
ALTER TABLE shop.orders DROP COLUMN gone;
CREATE TABLE shop.orders_2020 PARTITION OF shop.orders FOR VALUES FROM ('2020-01-01') TO ('2021-01-01') PARTITION BY HASH (id);
CREATE TABLE shop.a_half PARTITION OF shop.orders_2020 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE shop.b_half PARTITION OF shop.orders_2020 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE shop.orders_rest (buyer name CONSTRAINT orders_buyer_check CHECK (buyer <> ''), product int, day date NOT NULL,
  id bigint NOT NULL, CONSTRAINT own_name PRIMARY KEY (id, day),
  CONSTRAINT own_product FOREIGN KEY (product) REFERENCES shop.products ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
ALTER TABLE shop.orders ATTACH PARTITION shop.orders_rest DEFAULT;
CREATE INDEX orders_by_buyer ON shop.orders (buyer);
CREATE INDEX orders_unfinished ON ONLY shop.orders (product);
CREATE TABLE shop.lines (order_id bigint, day date, FOREIGN KEY (order_id, day) REFERENCES shop.orders,
  UNIQUE NULLS NOT DISTINCT (order_id, day));
INSERT INTO shop.orders (day, product, buyer) VALUES ('2020-05-05', 1, 'alice'), ('2020-06-06', 2, 'bob'), ('1999-01-01', 2, 'alice');
SET CONSTRAINTS ALL IMMEDIATE;

CREATE TABLE shop.things (id int NOT NULL CHECK (id > 0), note text DEFAULT 'thing', CHECK (id < 99) NO INHERIT);
CREATE TABLE shop.tagged (tag text);
CREATE TABLE shop.gadgets (volts int, note text) INHERITS (shop.things, shop.tagged);
ALTER TABLE shop.things ADD COLUMN late int, ADD CONSTRAINT late_positive CHECK (late > 0) NOT VALID;
ALTER TABLE shop.gadgets VALIDATE CONSTRAINT late_positive;
ALTER TABLE ONLY shop.gadgets ALTER note DROP DEFAULT;
CREATE TABLE shop.pairs OF shop.pair (PRIMARY KEY (a));
CREATE TABLE shop.votes (kind varchar(9) CHECK (kind IN ('up', 'down')), n int CHECK (n BETWEEN 1 AND 5 AND n <> 3))
  PARTITION BY LIST (kind);
CREATE TABLE shop.bare ();
INSERT INTO shop.bare DEFAULT VALUES;
CREATE UNLOGGED TABLE shop.bookings (id smallint GENERATED BY DEFAULT AS IDENTITY, room int, during shop.span,
  EXCLUDE USING gist (room WITH =, during WITH &&) WITH (fillfactor = 60) WHERE (room > 0));
ALTER TABLE shop.bookings REPLICA IDENTITY FULL;
CREATE TABLE "Öd ""Schema"""."Ta;ble ?'%s" ("Col ""1""" serial PRIMARY KEY, "select" regclass[], "名前\" aclitem, "$$" text);
ALTER TABLE "Öd ""Schema"""."Ta;ble ?'%s" OWNER TO "Öd ""Role""";
INSERT INTO "Öd ""Schema"""."Ta;ble ?'%s" VALUES (1, '{shop.things}', 'alice=r/app', E'a\tb\n\\.');

CREATE FUNCTION shop.cheapest() RETURNS shop.products LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT p FROM shop.products p GROUP BY id, p ORDER BY price LIMIT 1;
END;
CREATE PROCEDURE shop.restock(INOUT n int, what text DEFAULT 'Tea') LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO shop.products (name) VALUES (what) ON CONFLICT ON CONSTRAINT products_name_key DO NOTHING;
  SELECT n + 1;
END;
CREATE FUNCTION shop.secret(VARIADIC int[]) RETURNS TABLE (n int) LANGUAGE plpgsql SECURITY DEFINER STRICT COST 5
SET search_path = shop, "Öd ""Schema""" AS $body$ BEGIN RETURN QUERY SELECT 42; END $body$;
REVOKE EXECUTE ON FUNCTION shop.secret FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shop.secret TO app;
CREATE TABLE shop.a_snapshots (best shop.products DEFAULT shop.cheapest());
CREATE AGGREGATE shop.total(int) (SFUNC = int4pl, STYPE = int, INITCOND = '0', COMBINEFUNC = int4pl, PARALLEL = SAFE,
  MSFUNC = int4pl, MINVFUNC = int4mi, MSTYPE = int, MINITCOND = '0');
CREATE AGGREGATE shop.tally(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = '0');
CREATE AGGREGATE shop.lowest(int) (SFUNC = int4smaller, STYPE = int, SORTOP = <);
CREATE AGGREGATE shop.pick(float8 ORDER BY anyelement) (SFUNC = ordered_set_transition, STYPE = internal,
  FINALFUNC = percentile_disc_final, FINALFUNC_EXTRA);
ALTER AGGREGATE shop.tally(*) OWNER TO app;
CREATE FUNCTION shop.alike(shop.pair, shop.pair) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN ($1).a = ($2).a;
CREATE OPERATOR shop.=?= (FUNCTION = shop.alike, LEFTARG = shop.pair, RIGHTARG = shop.pair,
  COMMUTATOR = OPERATOR(shop.=?=), NEGATOR = OPERATOR(shop.!?=), RESTRICT = eqsel);
CREATE OPERATOR shop.~~~ (FUNCTION = int4um, RIGHTARG = int);
CREATE FUNCTION shop.to_int(shop.pair) RETURNS int LANGUAGE sql IMMUTABLE RETURN ($1).a;
CREATE CAST (shop.pair AS int) WITH FUNCTION shop.to_int AS ASSIGNMENT;
CREATE CAST (shop.mood AS bytea) WITH INOUT;

CREATE VIEW shop.z_names WITH (security_barrier) AS SELECT id, name, label FROM shop.products WHERE id > 0 WITH LOCAL CHECK OPTION;
CREATE VIEW shop.a_names WITH (security_invoker) AS SELECT n.name, OPERATOR(shop.~~~) id AS "a.b" FROM shop.z_names n;
ALTER VIEW shop.z_names ALTER label SET DEFAULT 'viewed';
CREATE VIEW shop.sales AS
  SELECT p.id, p.name, shop.tally(*), (p.id, 'x')::shop.pair::int AS same FROM shop.products p JOIN shop.orders o ON o.product = p.id GROUP BY p.id;
CREATE VIEW shop.circle AS SELECT 1 AS n;
CREATE FUNCTION shop.circles() RETURNS SETOF shop.circle LANGUAGE sql AS 'SELECT 7';
CREATE OR REPLACE VIEW shop.circle AS SELECT n FROM shop.circles();
CREATE RULE keep AS ON DELETE TO shop.tagged DO INSTEAD (SELECT 1; NOTIFY kept);
CREATE RULE asleep AS ON UPDATE TO shop.tagged DO INSTEAD NOTHING;
ALTER TABLE shop.tagged DISABLE RULE asleep;

CREATE FUNCTION shop.forbid() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'forbidden'; END $$;
CREATE TRIGGER closed BEFORE INSERT ON shop.orders FOR EACH ROW WHEN (NEW.buyer = 'bob') EXECUTE FUNCTION shop.forbid('a''b');
ALTER TABLE shop.orders_rest DISABLE TRIGGER closed;
CREATE CONSTRAINT TRIGGER later AFTER UPDATE OF volts ON shop.gadgets DEFERRABLE FOR EACH ROW EXECUTE FUNCTION shop.forbid();
ALTER TABLE shop.gadgets ENABLE ALWAYS TRIGGER later;
CREATE TRIGGER frozen INSTEAD OF INSERT ON shop.sales FOR EACH ROW EXECUTE FUNCTION shop.forbid();

ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON shop.orders TO readers, app USING (buyer = current_user);
CREATE POLICY "Known product" ON shop.orders AS RESTRICTIVE FOR INSERT WITH CHECK (product IN (SELECT id FROM shop.z_names));
GRANT SELECT ON shop.orders, shop.z_names TO readers;
GRANT ALL ON shop.things TO app;
GRANT SELECT (id, name), UPDATE (price) ON shop.products TO readers;
REVOKE TRUNCATE ON shop.products FROM app;
GRANT USAGE ON SEQUENCE shop.products_id_seq, shop.orders_id_seq TO readers;
GRANT SELECT ON shop.lines TO "Öd ""Role""" WITH GRANT OPTION;
SET ROLE "Öd ""Role""";
GRANT SELECT ON shop.lines TO alice;
RESET ROLE;
REVOKE ALL ON shop.bare FROM postgres;
ALTER DEFAULT PRIVILEGES FOR ROLE app IN SCHEMA shop GRANT SELECT ON TABLES TO readers;
ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT USAGE ON SEQUENCES TO readers;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;

COMMENT ON SCHEMA shop IS 'it''s a \ shop';
COMMENT ON TABLE shop.products IS 'table';
COMMENT ON COLUMN shop.products.price IS 'column';
COMMENT ON COLUMN shop.address.zip IS 'attribute';
COMMENT ON COLUMN shop.sales.name IS 'column of a view';
COMMENT ON TYPE shop.address IS 'type';
COMMENT ON CONSTRAINT priced ON shop.products IS 'constraint';
COMMENT ON CONSTRAINT not_minus_one ON DOMAIN shop.amount IS 'constraint of a domain';
COMMENT ON INDEX shop.products_pkey IS 'index of a key';
COMMENT ON SEQUENCE shop.orders_id_seq IS 'identity';
COMMENT ON AGGREGATE shop.tally(*) IS 'aggregate';
COMMENT ON PROCEDURE shop.restock IS 'procedure';
COMMENT ON OPERATOR shop.~~~ (NONE, int) IS 'operator';
COMMENT ON CAST (shop.pair AS int) IS 'cast';
COMMENT ON TRIGGER closed ON shop.orders IS 'trigger';
COMMENT ON RULE keep ON shop.tagged IS 'rule';
COMMENT ON POLICY "Known product" ON shop.orders IS 'policy';
COMMENT ON STATISTICS shop.product_stats IS 'statistics';
COMMENT ON COLLATION shop.folded IS 'collation';
COMMENT ON TEXT SEARCH CONFIGURATION shop.words IS 'configuration';
COMMENT ON EXTENSION citext IS 'extension';
