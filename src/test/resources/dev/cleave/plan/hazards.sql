-- Further objects, whose use the planner must refuse or confine.
CREATE FUNCTION count_history() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN NEW.title := (SELECT count(*) FROM history); RETURN NEW; END $$;
CREATE TRIGGER count_history BEFORE UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION count_history();
CREATE FUNCTION raise_flag() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN UPDATE flags SET level = level + 1; RETURN OLD; END $$;
CREATE TRIGGER raise_flag BEFORE DELETE ON sales FOR EACH ROW EXECUTE FUNCTION raise_flag();
CREATE FUNCTION add_kind() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN INSERT INTO kinds VALUES (NEW.level, NEW.name); RETURN NEW; END $$;
CREATE TRIGGER add_kind AFTER INSERT ON flags FOR EACH ROW EXECUTE FUNCTION add_kind();
ALTER TABLE handles ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON handles USING (account = current_setting('app.account', true)::bigint);
CREATE VIEW handle_count AS SELECT count(*) FROM handles;
CREATE TABLE secrets (account bigint, title text);
CALL cleave.shard_table('secrets', 'account', 'tenant');
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY flagged ON secrets USING (title IN (SELECT name FROM flags));
ALTER TABLE readings ADD CHECK (value < turnover());
CREATE TABLE late_visits () INHERITS (archive.sales);
CALL cleave.shard_table('late_visits', 'account', 'tenant');
CREATE SCHEMA other;
CREATE FUNCTION other.max(int, int) RETURNS int LANGUAGE sql IMMUTABLE RETURN greatest($1, $2);
CREATE TABLE other.accounts (id bigint);
CREATE ROLE clerk;
CREATE TEMPORARY TABLE picked (id bigint);
CREATE SCHEMA cleave;
CREATE PROCEDURE cleave.rebalance() LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION cleave.node_of(keyspace text, key bigint) RETURNS text LANGUAGE sql RETURN 'home';
CREATE FUNCTION is_recent(at timestamptz) RETURNS boolean LANGUAGE sql STABLE RETURN at > now() - interval '1 day';
