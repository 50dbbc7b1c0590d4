-- Added to schema.sql for the tests with strays.
CREATE TABLE notes (account bigint, author text, body text);
CREATE TABLE letters (account bigint, author text, body text);
CREATE TABLE colours (id int PRIMARY KEY);
CREATE TABLE labels (account bigint, colour int REFERENCES colours, size int);
CREATE TABLE stickers (account bigint, colour int REFERENCES colours ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE badges (account bigint PRIMARY KEY, colour int REFERENCES colours ON DELETE RESTRICT);
CALL cleave.replicate_table('colours');
CALL cleave.shard_table('badges', 'account', 'tenant');
CALL cleave.shard_table('notes', 'account', 'tenant');
CALL cleave.shard_table('letters', 'account', 'tenant');
CALL cleave.shard_table('labels', 'account', 'tenant');
CALL cleave.shard_table('stickers', 'account', 'tenant');
INSERT INTO notes SELECT i, (ARRAY['reader', 'other'])[i % 2 + 1], 'text' FROM generate_series(1, 12) i;
INSERT INTO letters SELECT * FROM notes;
INSERT INTO colours VALUES (1), (2), (3), (5);
INSERT INTO badges SELECT i, 5 FROM generate_series(1, 12) i;
INSERT INTO labels SELECT i, 1, i FROM generate_series(1, 12) i;
INSERT INTO stickers SELECT i, 2 FROM generate_series(1, 12) i;
CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN INSERT INTO history VALUES (NEW.account, 'changed'); RETURN NEW; END $$;
CREATE TRIGGER note_change AFTER UPDATE ON stickers FOR EACH ROW EXECUTE FUNCTION note_change();

CREATE VIEW amounts AS SELECT id, amount FROM sales;
CREATE VIEW large_amounts WITH (security_barrier) AS SELECT amount FROM amounts WHERE amount > 50;
CREATE VIEW note_bodies WITH (security_invoker) AS SELECT body FROM notes;
CREATE VIEW kind_visits AS SELECT k.id, v.account FROM kinds k LEFT JOIN visits v ON v.kind = k.id AND v.pages = 2;

CREATE ROLE reader;
GRANT SELECT (qty) ON sales TO reader;
GRANT SELECT (account, pages), UPDATE (pages) ON visits TO reader;
GRANT DELETE ON readings TO reader;
GRANT ALL ON notes, letters, amounts, note_bodies, big_sales, by_account, colours TO reader;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (author = current_user);
ALTER TABLE letters ENABLE ROW LEVEL SECURITY;
CREATE POLICY reads ON letters FOR SELECT USING (author = current_user);
CREATE POLICY updates ON letters FOR UPDATE USING (true);
CREATE POLICY deletes ON letters FOR DELETE USING (author = current_user);
