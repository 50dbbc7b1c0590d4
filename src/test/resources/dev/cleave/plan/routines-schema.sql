-- Routed and local routines, and code that PostgreSQL runs without its being written.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE shops (id bigint PRIMARY KEY, name text COLLATE "en-x-icu", mood mood, code varchar(4));
CREATE TABLE orders (shop bigint, id int, total numeric(8, 2), tags text[], PRIMARY KEY (shop, id));
CREATE TABLE staff (shop bigint, login name);
CREATE TABLE notes (shop bigint, body text);
CREATE TABLE tallies (shop bigint, orders bigint);
CREATE TABLE nicks (nick text, shop bigint);
CREATE TABLE stock (region text, item int, qty int);
CREATE TABLE rates (id int PRIMARY KEY, rate numeric);
CREATE TABLE coupons (shop bigint, code text);
CALL cleave.create_keyspace('nick', 'text');
CALL cleave.create_keyspace('place', 'text, int');
CALL cleave.shard_table('shops', 'id', 'tenant');
CALL cleave.shard_table('orders', 'shop', 'tenant');
CALL cleave.shard_table('staff', 'shop', 'tenant');
CALL cleave.shard_table('notes', 'shop', 'tenant');
CALL cleave.shard_table('tallies', 'shop', 'tenant');
CALL cleave.shard_table('nicks', 'nick', 'nick');
CALL cleave.shard_table('stock', 'region, item', 'place');
CALL cleave.replicate_table('rates');
CALL cleave.rebalance();
INSERT INTO shops SELECT i, 'shop ' || i, (enum_range(NULL::mood))[i % 2 + 1], 'c' || i FROM generate_series(1, 9) i;
INSERT INTO orders SELECT s, i, s * 10 + i, ARRAY['t' || i] FROM generate_series(1, 9) s, generate_series(1, s) i;
INSERT INTO staff SELECT i, 'clerk' FROM generate_series(1, 7) i;
INSERT INTO notes SELECT i, 'note ' || i FROM generate_series(1, 9) i;
INSERT INTO nicks SELECT 'nick' || i, i FROM generate_series(1, 9) i;
INSERT INTO stock SELECT r, i, i * length(r) FROM unnest('{eu,usa}'::text[]) r, generate_series(1, 6) i;
INSERT INTO rates VALUES (1, 0.2);
INSERT INTO coupons VALUES (1, 'a'), (2, 'b'), (3, 'c');
CREATE ROLE clerk;
GRANT SELECT ON notes, staff, shops TO clerk;
GRANT CREATE ON SCHEMA public TO clerk;

CREATE FUNCTION spent(tenant bigint, factor int DEFAULT 1) RETURNS numeric LANGUAGE plpgsql STABLE
  AS $$ BEGIN RETURN (SELECT sum(total) * factor FROM public.orders WHERE shop = tenant); END $$;
CREATE FUNCTION spent(who text) RETURNS numeric LANGUAGE sql STABLE RETURN (SELECT shop FROM nicks WHERE nick = who);
CREATE FUNCTION spent(a int, b int, c int) RETURNS bigint LANGUAGE sql STABLE RETURN (SELECT count(*) FROM orders);
CREATE FUNCTION twice_spent(tenant bigint) RETURNS numeric LANGUAGE sql STABLE RETURN 2 * spent(tenant);
CREATE FUNCTION all_spent() RETURNS numeric LANGUAGE sql STABLE RETURN spent(1::bigint) + spent(2::bigint);
CREATE FUNCTION orders_of(bigint) RETURNS SETOF orders LANGUAGE sql STABLE AS 'SELECT * FROM orders WHERE shop = $1';
CREATE FUNCTION mine(tenant bigint DEFAULT current_setting('app.shop')::bigint, OUT n bigint) LANGUAGE plpgsql
  AS $$ BEGIN EXECUTE 'SELECT count(*) FROM orders WHERE shop = $1' INTO n USING tenant; END $$;
CREATE FUNCTION in_stock(thing int, place text) RETURNS int LANGUAGE sql STABLE
  RETURN (SELECT qty FROM stock WHERE (region, item) = (place, thing));
CREATE FUNCTION bump(tenant bigint) RETURNS int LANGUAGE sql
  AS 'UPDATE orders SET total = total + 1 WHERE shop = tenant AND id = 1 RETURNING id';
CREATE FUNCTION coupons_of(tenant bigint) RETURNS bigint LANGUAGE sql STABLE
  RETURN (SELECT count(*) FROM coupons JOIN orders USING (shop) WHERE shop = tenant);
CREATE FUNCTION nick_of(tenant bigint) RETURNS text LANGUAGE sql STABLE RETURN (SELECT nick FROM nicks WHERE shop = tenant);
CREATE PROCEDURE place(OUT number int, tenant bigint, amount numeric) LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO orders SELECT tenant, max(id) + 1, amount FROM orders WHERE shop = tenant RETURNING id INTO number;
END $$;
CREATE PROCEDURE settle(tenant bigint) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE notes SET body = upper(body) WHERE shop = tenant;
  COMMIT;
  DELETE FROM notes WHERE shop = tenant;
  ROLLBACK;
END $$;
CALL cleave.route_function('spent(bigint, int)', 'tenant', 'tenant');
CALL cleave.route_function('spent(text)', 'who', 'nick');
CALL cleave.route_function('twice_spent', 'tenant', 'tenant');
CALL cleave.route_function('orders_of', '$1', 'tenant');
CALL cleave.route_function('mine', 'tenant', 'tenant');
CALL cleave.route_function('in_stock', 'place, thing', 'place');
CALL cleave.route_function('bump', 'tenant', 'tenant');
CALL cleave.route_function('coupons_of', 'tenant', 'tenant');
CALL cleave.route_function('nick_of', 'tenant', 'tenant');
CALL cleave.route_function('place', 'tenant', 'tenant');
CALL cleave.route_function('settle', 'tenant', 'tenant');
CREATE VIEW takings AS SELECT id, spent(id) FROM shops;

CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE 'SELECT count(*) FROM orders WHERE shop = $1' INTO NEW.orders USING NEW.shop;
  RETURN NEW;
END $$;
CALL cleave.mark_local('tally');
CREATE TRIGGER tally BEFORE INSERT ON tallies FOR EACH ROW EXECUTE FUNCTION tally();
CREATE FUNCTION sign_note() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN NEW.body := NEW.body || spent(NEW.shop); RETURN NEW; END $$;
CREATE TRIGGER sign_note BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION sign_note();
CREATE FUNCTION works_at(place bigint) RETURNS boolean LANGUAGE sql STABLE
  RETURN EXISTS (SELECT FROM staff WHERE shop = place AND login = current_user);
CALL cleave.mark_local('works_at');
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY by_function ON notes USING (works_at(shop));
ALTER TABLE shops ENABLE ROW LEVEL SECURITY;
CREATE POLICY by_join ON shops USING (EXISTS (SELECT FROM staff WHERE staff.shop = shops.id AND login = current_user));

-- All of these lead to order_count(), which no node can answer.
CREATE FUNCTION order_count() RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN (SELECT count(*) FROM public.orders); END $$;
CREATE FUNCTION below_count(n int, slack int DEFAULT 0) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN n < order_count();
CREATE OPERATOR <<< (FUNCTION = below_count, LEFTARG = int, RIGHTARG = int);
CREATE DOMAIN small AS int CHECK (VALUE <<< 0);
CREATE TYPE wrapped AS (n small);
CREATE TYPE smalls AS RANGE (subtype = small);
CREATE TABLE with_domain (n small);
CREATE TABLE with_field (w wrapped);
CREATE FUNCTION takes_small(small) RETURNS int LANGUAGE sql RETURN 1;
CREATE FUNCTION gives_small() RETURNS small LANGUAGE plpgsql AS $$ BEGIN RETURN 20; END $$;
CREATE FUNCTION declares_small() RETURNS int LANGUAGE plpgsql AS $$ DECLARE n small := 20; BEGIN RETURN n; END $$;
CREATE FUNCTION copies_type() RETURNS int LANGUAGE plpgsql AS $$ DECLARE n with_domain.n%TYPE := 20; BEGIN RETURN n; END $$;
CREATE FUNCTION by_default(n bigint DEFAULT order_count()) RETURNS bigint LANGUAGE sql RETURN n;
CREATE FUNCTION as_xml() RETURNS xml LANGUAGE sql RETURN query_to_xml('TABLE orders', true, false, '');
CREATE FUNCTION alias_of_xml(text, boolean, boolean, text) RETURNS xml LANGUAGE internal AS 'query_to_xml';
CREATE OPERATOR #%# (FUNCTION = ts_rewrite, LEFTARG = tsquery, RIGHTARG = text);
CREATE DOMAIN listed AS text CHECK (strpos(query_to_xml('TABLE orders', true, false, '')::text, VALUE) > 0);
CREATE DOMAIN unchecked AS int;
CREATE TABLE with_xml (n text CHECK (strpos(query_to_xml('TABLE orders', true, false, '')::text, n) > 0));
CREATE FUNCTION add_count(bigint, int) RETURNS bigint LANGUAGE sql RETURN order_count();
CREATE AGGREGATE counting(int) (SFUNC = add_count, STYPE = bigint);
CREATE VIEW counted AS SELECT order_count();
CREATE TYPE rank AS ENUM ('low', 'high');
CREATE FUNCTION rank_value(rank) RETURNS bigint LANGUAGE sql RETURN order_count();
CREATE CAST (rank AS bigint) WITH FUNCTION rank_value AS IMPLICIT;
CREATE TABLE with_rank (r rank);
CREATE FUNCTION is_like(n int, pattern text) RETURNS boolean LANGUAGE sql RETURN below_count(n);
CREATE OPERATOR ~~* (FUNCTION = is_like, LEFTARG = int, RIGHTARG = text);
CREATE FUNCTION by_keyword() RETURNS boolean LANGUAGE sql AS $$ SELECT 20 ILIKE 'a'::text $$;
CREATE TABLE with_default (n bigint DEFAULT order_count());
CREATE TABLE with_generated (n int, fits boolean GENERATED ALWAYS AS (below_count(n)) STORED);
CREATE TABLE with_index (n int);
CREATE UNIQUE INDEX ON with_index (n) WHERE below_count(n);
CREATE TABLE with_condition (n int);
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER skip BEFORE INSERT ON with_condition FOR EACH ROW WHEN (NEW.n <<< 0) EXECUTE FUNCTION skip();
CREATE TABLE with_policy (shop bigint);
CALL cleave.shard_table('with_policy', 'shop', 'tenant');
ALTER TABLE with_policy ENABLE ROW LEVEL SECURITY;
CREATE POLICY off_key ON with_policy USING (EXISTS (SELECT FROM orders WHERE orders.id = with_policy.shop));
