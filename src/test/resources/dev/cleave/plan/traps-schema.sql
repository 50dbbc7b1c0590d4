-- Added to schema.sql: objects that make a key mean less than it seems to.
CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE nicknames (name text COLLATE anycase);
INSERT INTO nicknames VALUES ('Dee');

CREATE DOMAIN email AS text;
CREATE FUNCTION same_email(a email, b email) RETURNS boolean IMMUTABLE RETURN lower(a) = lower(b);
CREATE OPERATOR = (LEFTARG = email, RIGHTARG = email, FUNCTION = same_email);
CREATE TABLE members (address email);
CALL cleave.shard_table('members', 'address', 'handle');
INSERT INTO members VALUES ('ann'), ('Ann'), ('ANN'), ('aNN'), ('anN'), ('AnN'), ('bo');

CREATE FUNCTION rivals(a accounts) RETURNS bigint STABLE RETURN (SELECT count(*) FROM accounts);
CREATE PROCEDURE forget_marks() LANGUAGE plpgsql AS $$ BEGIN TRUNCATE marks; END $$;
CREATE TABLE marks (id int);
CALL cleave.replicate_table('marks');
CREATE EXTENSION tsm_system_rows;

CREATE FUNCTION sold(kind int) RETURNS bigint STABLE RETURN (SELECT count(*) FROM sales s WHERE s.kind = sold.kind);
CREATE FUNCTION all_rivals() RETURNS bigint LANGUAGE sql AS 'SELECT a.rivals FROM jsonb_populate_record(NULL::accounts, ''{}'') a';
CREATE FUNCTION odd_names() RETURNS bigint LANGUAGE sql
  AS 'SELECT sum(CASE WHEN true THEN reset ELSE 0 END) FROM sales, (SELECT 1 AS reset) r';
CREATE FUNCTION wander() RETURNS numeric LANGUAGE plpgsql SET search_path = archive
  AS $$ BEGIN SET LOCAL search_path = public; RETURN turnover(); END $$;
CREATE FUNCTION sells(kind int, pattern text) RETURNS boolean STABLE RETURN sold(kind) > 5;
CREATE OPERATOR ~~* (LEFTARG = int, RIGHTARG = text, FUNCTION = sells);

CREATE TABLE claims (account bigint, holder bigint);
CALL cleave.shard_table('claims', 'account', 'tenant');
CREATE FUNCTION screen() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.account = NEW.holder;
  RETURN CASE WHEN EXISTS (SELECT FROM accounts WHERE id = NEW.account) THEN NEW END;
END $$;
CREATE TRIGGER screen BEFORE INSERT ON claims FOR EACH ROW EXECUTE FUNCTION screen();
