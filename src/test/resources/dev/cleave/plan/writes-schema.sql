-- Added to schema.sql: tables whose rows have much to lose when they change nodes.
CREATE TABLE firms (id bigint PRIMARY KEY, name text);
CREATE TABLE staff (
  firm bigint, id int, boss int, dropped int,
  badge int GENERATED ALWAYS AS IDENTITY, tag text GENERATED ALWAYS AS (firm || '/' || id) STORED,
  share float8 CHECK (share < 10), since timestamptz, skills text[], PRIMARY KEY (firm, id));
ALTER TABLE staff DROP dropped;
CREATE TABLE shifts (firm bigint, worker int, kind int REFERENCES kinds, changes int DEFAULT 0);
CREATE TABLE bills (firm bigint DEFAULT 4, id int, UNIQUE (firm, id) DEFERRABLE);
CREATE TABLE journal (firm bigint, entry text);
CREATE TABLE parcels (depot bigint, address bigint);
CREATE TABLE tallies (firm bigint, n int);
CALL cleave.shard_table('firms', 'id', 'tenant');
CALL cleave.shard_table('staff', 'firm', 'tenant');
CALL cleave.shard_table('shifts', 'firm', 'tenant');
CALL cleave.shard_table('bills', 'firm', 'tenant');
CALL cleave.shard_table('journal', 'firm', 'tenant');
CALL cleave.shard_table('parcels', 'depot', 'tenant');
CALL cleave.shard_table('tallies', 'firm', 'tenant');
ALTER TABLE shifts ADD FOREIGN KEY (firm) REFERENCES firms ON UPDATE CASCADE,
  ADD FOREIGN KEY (firm, worker) REFERENCES staff ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE staff ADD FOREIGN KEY (firm) REFERENCES firms ON UPDATE CASCADE ON DELETE CASCADE,
  ADD FOREIGN KEY (firm, boss) REFERENCES staff ON UPDATE CASCADE;
ALTER TABLE bills ADD FOREIGN KEY (firm) REFERENCES firms INITIALLY DEFERRED;

INSERT INTO firms SELECT i, 'firm ' || i FROM generate_series(1, 6) i;
INSERT INTO staff (firm, id, boss, badge, share, since, skills) OVERRIDING SYSTEM VALUE
  SELECT f, 10 * f + i, nullif(10 * f + i - 1, 10 * f), 100 * f + i, f / 7.0::float8, '2026-02-03 04:05:06.789Z',
    ARRAY['a,"b', NULL, '']
  FROM generate_series(1, 5) f, generate_series(1, 3) i;
INSERT INTO shifts SELECT firm, id, id % 5 + 1 FROM staff;
INSERT INTO bills VALUES (5, 1), (5, 2), (6, 3);
INSERT INTO parcels SELECT i, i FROM generate_series(1, 6) i;
INSERT INTO tallies SELECT i, 0 FROM generate_series(1, 6) i;

CREATE FUNCTION count_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.changes = NEW.changes + 1; RETURN NEW; END $$;
CREATE TRIGGER count_change BEFORE INSERT OR UPDATE ON shifts FOR EACH ROW EXECUTE FUNCTION count_change();
CREATE FUNCTION write_journal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    INSERT INTO journal VALUES (OLD.firm, concat(TG_OP, OLD));
  ELSE
    INSERT INTO journal VALUES (NEW.firm, concat(TG_OP, OLD, NEW));
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER write_journal AFTER INSERT OR UPDATE OR DELETE ON shifts FOR EACH ROW EXECUTE FUNCTION write_journal();
CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.depot = NEW.address; RETURN NEW; END $$;
CREATE TRIGGER forward BEFORE INSERT OR UPDATE ON parcels FOR EACH ROW EXECUTE FUNCTION forward();
CREATE FUNCTION rename_firm() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN UPDATE firms SET name = NEW.n WHERE id = NEW.firm; RETURN NULL; END $$;
CREATE TRIGGER rename_firm AFTER UPDATE ON tallies FOR EACH ROW EXECUTE FUNCTION rename_firm();

CREATE VIEW juniors AS SELECT firm AS employer, id, boss FROM staff WHERE boss IS NOT NULL AND firm < 6 WITH CHECK OPTION;
CREATE ROLE clerk;
GRANT SELECT (firm, worker), UPDATE (firm, worker) ON shifts TO clerk;
GRANT INSERT ON journal TO clerk;
ALTER TABLE shifts ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON shifts USING (firm < 5);

CREATE TABLE notices (firm bigint, body text);
CALL cleave.shard_table('notices', 'firm', 'tenant');
CREATE FUNCTION count_notices() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN UPDATE flags SET level = level * 100 + (SELECT count(*) FROM added); RETURN NULL; END $$;
CREATE TRIGGER count_notices AFTER INSERT ON notices REFERENCING NEW TABLE added EXECUTE FUNCTION count_notices();
